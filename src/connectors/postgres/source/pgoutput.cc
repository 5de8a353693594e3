#include "connectors/postgres/source/pgoutput.h"

#include <utility>

#include <fmt/format.h>

#include "connectors/postgres/big_endian.h"

namespace logwake::postgres::pgoutput {
namespace {

constexpr std::size_t data_header_bytes = 24;  // Two LSNs and a clock.

std::string_view take_string(std::string_view& bytes) {
  const auto text = take_bytes(bytes, bytes.find('\0'));
  bytes.remove_prefix(1);
  return text;
}

void take_values(std::string_view& bytes, Values& values) {
  values.count = take<std::uint16_t>(bytes);
  Values rest{.bytes = bytes};
  for (auto left = values.count; left > 0; --left) rest.take();
  values.bytes = take_bytes(bytes, bytes.size() - rest.bytes.size());
}

Keepalive decode_keepalive(std::string_view& bytes) {
  const auto sent = take<Lsn>(bytes);
  take<std::int64_t>(bytes);
  return {.sent = sent, .wants_reply = take<char>(bytes) != 0};
}

Commit decode_commit(std::string_view& bytes) {
  take_bytes(bytes, 1 + sizeof(Lsn));
  const Commit commit{take<Lsn>(bytes)};
  take<std::int64_t>(bytes);
  return commit;
}

Relation decode_relation(std::string_view& bytes) {
  Relation relation{
      .id = take<std::uint32_t>(bytes), .space = take_string(bytes), .name = take_string(bytes)};
  take<char>(bytes);
  for (auto count = take<std::uint16_t>(bytes); count > 0; --count) {
    relation.attributes.push_back({.in_identity = (take<std::uint8_t>(bytes) & 1U) != 0,
                                   .name = take_string(bytes),
                                   .type = take<std::uint32_t>(bytes),
                                   .modifier = take<std::int32_t>(bytes)});
  }
  return relation;
}

// The row is built in its place, as copying what has just been written stalls the processor.
Message decode_row(Op op, std::string_view& bytes) {
  Message message{std::in_place_type<Row>, op, take<std::uint32_t>(bytes)};
  Row& row = std::get<Row>(message);
  char mark = take<char>(bytes);
  if (op != Op::insert && (mark == 'K' || mark == 'O')) {
    row.old_is_key = mark == 'K';
    take_values(bytes, row.old_values.emplace());
    if (op == Op::remove) return message;
    mark = take<char>(bytes);
  }
  if (op == Op::remove || mark != 'N') throw not_understood("a change without its row");
  take_values(bytes, row.new_values.emplace());
  return message;
}

Truncate decode_truncate(std::string_view& bytes) {
  auto count = take<std::uint32_t>(bytes);
  take<char>(bytes);
  Truncate truncate;
  for (; count > 0; --count) truncate.relations.push_back(take<std::uint32_t>(bytes));
  return truncate;
}

Message decode_data(std::string_view& bytes) {
  take_bytes(bytes, data_header_bytes);
  switch (const auto type = take<std::uint8_t>(bytes)) {
    case 'B':
      return Begin{.commit = take<Lsn>(bytes),
                   .time = take<std::int64_t>(bytes),
                   .transaction = take<std::uint32_t>(bytes)};
    case 'C': return decode_commit(bytes);
    case 'R': return decode_relation(bytes);
    case 'I': return decode_row(Op::insert, bytes);
    case 'U': return decode_row(Op::update, bytes);
    case 'D': return decode_row(Op::remove, bytes);
    case 'T': return decode_truncate(bytes);
    case 'Y':
    case 'O': bytes = {}; return Ignored{};
    default: throw not_understood(fmt::format("a message of type {:#x}", type));
  }
}

}  // namespace

Message decode(std::string_view bytes) {
  const char type = take<char>(bytes);
  if (type != 'k' && type != 'w') throw not_understood("a message that is neither data nor a keep-alive");
  Message message = type == 'k' ? decode_keepalive(bytes) : decode_data(bytes);
  if (!bytes.empty()) throw not_understood("a message that is too long");
  return message;
}

std::string encode_status(Lsn received, Lsn released, bool wants_reply) {
  std::string status{'r'};
  put(status, received);
  put(status, released);  // As flushed, which moves the slot.
  put(status, released);  // As applied.
  put<std::int64_t>(status, 0);
  put<char>(status, wants_reply ? 1 : 0);
  return status;
}

Error not_understood(std::string_view what) {
  return {Remedy::intervene,
          fmt::format("PostgreSQL's log holds {}, which Logwake does not understand", what),
          "report this to Logwake's maintainers; nothing after it has been applied"};
}

}  // namespace logwake::postgres::pgoutput
