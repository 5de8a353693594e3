#include "connectors/mysql/binlog/cells.h"

#include <array>

#include "connectors/mysql/binlog/inflate.h"
#include "connectors/mysql/values/decimal.h"
#include "connectors/mysql/values/json.h"
#include "connectors/mysql/values/times.h"
#include "connectors/mysql/values/types.h"

namespace logwake::mysql {
namespace {

constexpr std::array<std::int64_t, 4> microseconds_a_unit{0, 10'000, 100, 1};

// A byte holds two digits of a second.
std::size_t fraction_bytes(const LoggedColumn& column) { return std::min((column.size + 1) / 2, 3U); }

std::int64_t read_fraction(ByteReader& in, const LoggedColumn& column) {
  return static_cast<std::int64_t>(in.big(fraction_bytes(column))) *
         microseconds_a_unit.at(fraction_bytes(column));
}

// Seconds and fraction are one number with an offset, so a negative time has to be split by its size.
Civil read_time(ByteReader& in, const LoggedColumn& column) {
  const auto fraction_bits = 8 * fraction_bytes(column);
  const auto number =
      static_cast<std::int64_t>(in.big(3 + fraction_bytes(column))) - (0x800000LL << fraction_bits);
  const auto size = std::abs(number);
  const auto packed = ((size >> fraction_bits) << 24) + ((size & ((1LL << fraction_bits) - 1)) *
                                                         microseconds_a_unit.at(fraction_bytes(column)));
  return Civil::of_packed_time(number < 0 ? -packed : packed);
}

Cell read_temporal(ByteReader& in, const LoggedColumn& column, std::string& scratch) {
  Civil civil;
  if (column.field == FieldType::time) {
    civil = read_time(in, column);
  } else if (column.field == FieldType::date) {
    const auto word = static_cast<int>(in.little(3));
    civil = {.year = word >> 9, .month = (word >> 5) & 15, .day = word & 31};
  } else if (column.field == FieldType::datetime) {
    const auto whole = static_cast<std::int64_t>(in.big(5) & 0x7F'FFFF'FFFFU);
    civil = Civil::of_packed_moment((whole << 24) | read_fraction(in, column));
  } else {
    const auto seconds = static_cast<std::int64_t>(in.big(4));
    if (const auto instant = (seconds * 1'000'000) + read_fraction(in, column); instant != 0) return instant;
  }
  return civil.cell(column.type.kind, scratch);
}

Cell read_labels(ByteReader& in, const LoggedColumn& column, std::string& scratch) {
  const auto number = in.little(column.size);
  if (column.field == FieldType::enumeration) {
    if (number > column.labels.size()) throw not_understood("an ENUM value that has no label");
    return number == 0 ? "" : std::string_view{column.labels[number - 1]};
  }
  scratch.clear();
  for (std::size_t i = 0; i < std::min(column.labels.size(), 64UZ); ++i) {
    if (((number >> i) & 1U) != 0) scratch.append(scratch.empty() ? "" : ",").append(column.labels[i]);
  }
  return scratch;
}

// The log leaves out the zeros that fill a BINARY.
Cell read_fixed(std::string_view bytes, const LoggedColumn& column, std::string& scratch) {
  std::string whole{bytes};
  whole.resize(column.size);
  return column.type.kind == Kind::text ? address_cell(whole, scratch) : scratch = std::move(whole);
}

Cell read_string(ByteReader& in, const LoggedColumn& column, std::string& scratch) {
  using enum FieldType;
  const bool has_greatest_length =
      column.field == varchar || column.field == string || column.field == compressed_varchar;
  const auto bytes =
      in.bytes(in.little(has_greatest_length ? 1 + static_cast<unsigned>(column.size > 255) : column.size));
  if (column.field == json) return json_from_binary(bytes, scratch);
  if (column.charset == nullptr) return bytes;
  if (column.field == string && column.charset->is_binary()) return read_fixed(bytes, column, scratch);
  if (column.field != compressed_varchar && column.field != compressed_blob)
    return column.charset->decode(bytes, scratch);
  return scratch = std::string{column.charset->decode(inflate_value(bytes), scratch)};
}

}  // namespace

Cell read_cell(ByteReader& in, const LoggedColumn& column, std::string& scratch) {
  using enum FieldType;
  switch (column.field) {
    case int8:
    case int16:
    case int24:
    case int32:
    case int64:
      return column.is_unsigned ? unsigned_cell(in.little(column.size), column.type.kind, scratch)
                                : in.signed_little(column.size);
    case bit: return unsigned_cell(in.big((column.size + 7) / 8), column.type.kind, scratch);
    case year: {
      const std::int64_t since = in.byte();
      return since == 0 ? 0 : since + 1900;
    }
    case float32: return double{std::bit_cast<float>(static_cast<std::uint32_t>(in.little(4)))};
    case float64: return std::bit_cast<double>(in.little(8));
    case decimal: return read_decimal(in, column.type.precision, column.type.scale, scratch);
    case date:
    case time:
    case datetime:
    case timestamp: return read_temporal(in, column, scratch);
    case enumeration:
    case set: return read_labels(in, column, scratch);
    default: return read_string(in, column, scratch);
  }
}

}  // namespace logwake::mysql
