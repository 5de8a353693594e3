#include "formats/bson/key.h"

#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "formats/number.h"

namespace logwake::bson {
namespace {

void add_double(Builder& out, std::string_view name, double value) {
  if (const auto integer = number::to_integer(value)) {
    out.add(name, *integer);
  } else {
    out.add(name, std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value);
  }
}

bool add_decimal(Builder& out, std::string_view name, const number::Parts& parts) {
  auto digits = fmt::format("{}{}", parts.whole, parts.fraction);
  const auto zeros = digits.size() - 1 - digits.find_last_not_of('0');
  digits.resize(digits.size() - zeros);
  digits.erase(0, digits.find_first_not_of('0'));
  const auto exponent = static_cast<int>(zeros) - static_cast<int>(parts.fraction.size());
  const auto text = fmt::format("{}{}E{}", parts.negative ? "-" : "", digits, exponent);
  bson_decimal128_t value;
  if (!bson_decimal128_from_string(text.c_str(), &value)) return false;
  out.add(name, value);
  return true;
}

void add_canonical(Builder& out, std::string_view name, const Element& value) {
  switch (value.type()) {
    case BSON_TYPE_INT32: out.add(name, value.integer()); break;
    case BSON_TYPE_DOUBLE: add_double(out, name, value.real()); break;
    case BSON_TYPE_DECIMAL128: add_key_number(out, name, number::plain(value.decimal())); break;
    case BSON_TYPE_SYMBOL: out.add(name, value.string()); break;
    case BSON_TYPE_DOCUMENT:
    case BSON_TYPE_ARRAY: {
      Builder inner;
      for (const auto& element : value.document()) add_canonical(inner, element.name(), element);
      value.type() == BSON_TYPE_ARRAY ? out.add(name, inner.array()) : out.add(name, inner);
      break;
    }
    default: out.add(name, value);
  }
}

}  // namespace

bool add_key_number(Builder& out, std::string_view name, std::string_view plain) {
  plain = number::without_trailing_zeros(plain);
  if (const auto integer = number::to_integer(plain)) {
    out.add(name, *integer);
    return true;
  }
  if (const auto real = number::to_double(plain); real && number::exact(*real) == plain) {
    add_double(out, name, *real);
    return true;
  }
  const auto parts = number::parts(plain);
  return parts && add_decimal(out, name, *parts);
}

std::string_view KeyEncoder::encode(const Element& id) {
  key_.clear();
  add_canonical(key_, "_id", id);
  return key_.view().bytes();
}

}  // namespace logwake::bson
