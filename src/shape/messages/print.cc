#include "shape/messages/print.h"

#include <absl/hash/hash.h>

#include "core/error.h"
#include "formats/messages/decoder.h"
#include "formats/tuple.h"
#include "shape/messages/messages.h"

namespace logwake {
namespace {

// The header tells apart what the key alone does not.
std::string printed_key(std::string_view key, const Exact& exact) {
  std::string printed;
  tuple::append(printed, key);
  tuple::append(printed, std::string_view{exact.key_text()});
  return printed;
}

Message tombstone_for(std::string_view printed, std::string_view description) {
  const auto key = std::get<std::string_view>(tuple::take_cell(printed));
  return tombstone(key, std::get<std::string_view>(tuple::take_cell(printed)), description);
}

class MessagePrinter {
 public:
  MessagePrinter(const Layout& layout, Depth depth, const std::function<void(Print&)>& take)
      : form_{layout.form}, depth_{depth}, take_{take} {}

  void read(const Message& message) {
    const bool is_tombstone = message.role == Message::Role::tombstone;
    if (is_tombstone && !message.key) return;
    const auto payload = form_.schemas ? payload_of(message.value, value_) : message.value;
    const auto envelope = form_.changelog ? envelope_.split(payload) : JsonMembers{};
    const Exact exact = exact_in(form_.messages ? message.header(exact_header)
                                                : inner_.split(envelope.find("headers")).find(exact_header));
    const auto key = printed_key(form_.messages ? message.key.value_or("") : envelope.find("key"), exact);
    const auto op = envelope.find("op");
    if (op == R"("t")") {
      give(Op::truncate, key, {}, {});
      return;
    }
    const bool removes = is_tombstone || op == R"("d")";
    if (removes || (form_.keyless && op == R"("u")"))
      give(Op::remove, key, envelope.find("before"), exact.before);
    if (!removes) give(Op::copy, key, form_.changelog ? envelope.find("after") : payload, exact.after);
  }

 private:
  // The row then differs from its source, which is what is wrong with it.
  static Exact exact_in(std::string_view header) {
    try {
      return Exact::parse(header);
    } catch (const Error&) {
      return {};
    }
  }

  void give(Op op, const std::string& key, std::string_view row, const Exact::Values& exact) {
    Print print{.op = op, .key = key};
    for (const auto& [name, value] : exact) print.digest += absl::HashOf(name, value);
    if (!form_.tuples) print.digest += absl::HashOf(row);
    std::string scratch;
    const auto members = form_.tuples || depth_ == Depth::columns
                             ? inner_.split(unquoted(row, scratch).value_or(row))
                             : JsonMembers{};
    for (const auto& [name, value] : members) {
      // Messages that are older than a column lack it.
      if (form_.tuples && value != "null") print.digest += absl::HashOf(name, value);
      if (depth_ == Depth::columns && value != "null") print.columns[std::string{name}] = absl::HashOf(value);
    }
    take_(print);
  }

  Form form_;
  Depth depth_;
  const std::function<void(Print&)>& take_;
  JsonObjectReader value_;
  JsonObjectReader envelope_;
  JsonObjectReader inner_;
};

}  // namespace

void print_messages(const Layout& layout, const Rows& rows, Depth depth,
                    const std::function<void(Print&)>& take) {
  MessagePrinter printer{layout, depth, take};
  for (MessageReader reader{layout.schema, rows}; reader.next();) printer.read(reader.message());
}

std::optional<std::string> source_key_of_message(const Layout& layout, std::string_view key) {
  if (key.starts_with(Print::foreign)) return std::nullopt;
  try {
    const auto description = describe(layout);
    MessageDecoder decoder;
    const auto [change, dialect] = decoder.decode(tombstone_for(key, description));
    return dialect->heading ? key_in(change.before.value_or(""), *dialect->heading->definition)
                            : std::string{change.key};
  } catch (const Error&) {
    return std::nullopt;
  }
}

Rows tombstones(const Layout& layout, std::span<const std::string_view> keys) {
  const auto description = describe(layout);
  MessageBuilder messages{layout.schema};
  for (const auto key : keys) {
    if (!key.starts_with(Print::foreign)) messages.add(tombstone_for(key, description));
  }
  return messages.finish();
}

}  // namespace logwake
