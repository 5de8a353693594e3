#pragma once

#include <span>
#include <string>

#include "core/batch.h"
#include "core/format.h"
#include "core/message.h"
#include "shape/layout.h"

namespace logwake {

// `shape` for Kafka, and for Debezium's format anywhere.
Rows render_messages(const Layout& layout, std::span<const Change> changes, const Format& format);

// As the text of a header.
std::string describe(const Layout& layout);

Message::Role role_of(const Layout& layout, const Change& change);

}  // namespace logwake
