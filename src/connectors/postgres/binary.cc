#include "connectors/postgres/binary.h"

#include <bit>
#include <cstdint>

#include "connectors/postgres/numeric.h"
#include "connectors/postgres/wire.h"

namespace logwake::postgres {
namespace {

using namespace std::string_view_literals;

constexpr auto copy_header = "PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0"sv;
constexpr std::size_t part_bytes = 128 << 10;
constexpr char jsonb_version = 1;

// PostgreSQL counts from the year 2000.
constexpr std::int64_t epoch_days = 10'957;
constexpr std::int64_t epoch_microseconds = epoch_days * 86'400'000'000;

// In one append, as this is done for most cells.
template <typename Integer>
void put_sized(std::string& out, Integer value) {
  struct [[gnu::packed]] Sized {
    std::int32_t size;
    Integer value;
  };
  const Sized sized{.size = std::byteswap(std::int32_t{sizeof value}), .value = std::byteswap(value)};
  out.append(reinterpret_cast<const char*>(&sized), sizeof sized);
}

void put_bytes(std::string& out, std::string_view bytes) {
  put(out, static_cast<std::int32_t>(bytes.size()));
  out += bytes;
}

void encode_cell(std::string& out, const Cell& cell, Kind kind, std::string& scratch) {
  if (std::holds_alternative<std::monostate>(cell)) {
    put<std::int32_t>(out, -1);
    return;
  }
  switch (kind) {
    case Kind::boolean: put_sized<std::uint8_t>(out, std::get<bool>(cell) ? 1 : 0); break;
    case Kind::int32: put_sized(out, static_cast<std::int32_t>(std::get<std::int64_t>(cell))); break;
    case Kind::int64: put_sized(out, std::get<std::int64_t>(cell)); break;
    case Kind::float64: put_sized(out, std::bit_cast<std::uint64_t>(std::get<double>(cell))); break;
    case Kind::date:
      put_sized(out, static_cast<std::int32_t>(std::get<std::int64_t>(cell) - epoch_days));
      break;
    case Kind::instant: put_sized(out, std::get<std::int64_t>(cell) - epoch_microseconds); break;
    case Kind::decimal:
    case Kind::numeric:
      scratch.clear();
      encode_numeric(scratch, std::get<std::string_view>(cell));
      put_bytes(out, scratch);
      break;
    case Kind::json:
      put(out, static_cast<std::int32_t>(std::get<std::string_view>(cell).size() + 1));
      out += jsonb_version;
      out += std::get<std::string_view>(cell);
      break;
    case Kind::text:
    case Kind::bytes:
    case Kind::uuid: put_bytes(out, std::get<std::string_view>(cell)); break;
  }
}

}  // namespace

std::size_t encode_copy(std::span<const Column> columns, const Rows& rows,
                        const std::function<void(std::string_view)>& send) {
  std::string out{copy_header};
  std::string scratch;
  std::size_t sent = 0;
  for (std::size_t row = 0, count = rows.size(); row < count; ++row) {
    put(out, static_cast<std::int16_t>(columns.size()));
    for (std::size_t i = 0; i < columns.size(); ++i)
      encode_cell(out, rows.at(row, i), columns[i].type.kind, scratch);
    if (out.size() < part_bytes) continue;
    send(out);
    sent += out.size();
    out.clear();
  }
  put<std::int16_t>(out, -1);
  send(out);
  return sent + out.size();
}

Cell decode_cell(std::string_view bytes, Kind kind, std::string& scratch) {
  switch (kind) {
    case Kind::boolean: return take<std::uint8_t>(bytes) != 0;
    case Kind::int32: return std::int64_t{take<std::int32_t>(bytes)};
    case Kind::int64: return take<std::int64_t>(bytes);
    case Kind::float64: return std::bit_cast<double>(take<std::uint64_t>(bytes));
    case Kind::date: return take<std::int32_t>(bytes) + epoch_days;
    // Unsigned, so that an infinity that a user put there wraps and does not overflow.
    case Kind::instant: return static_cast<std::int64_t>(take<std::uint64_t>(bytes) + epoch_microseconds);
    case Kind::decimal:
    case Kind::numeric: return scratch = decode_numeric(bytes);
    case Kind::json: take<std::uint8_t>(bytes); return bytes;
    default: return bytes;
  }
}

}  // namespace logwake::postgres
