#pragma once

#include <span>

#include "core/batch.h"
#include "core/format.h"
#include "core/message.h"
#include "shape/layout.h"

namespace logwake {

// Debezium's events for a changelog, and for a mirror the rows that they would hold.
void write_envelopes(const Layout& layout, std::span<const Change> changes, const Format& format,
                     MessageBuilder& out);

}  // namespace logwake
