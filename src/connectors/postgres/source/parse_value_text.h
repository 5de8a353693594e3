#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "connectors/postgres/source/source_column_type.h"

// Looks inside values as PostgreSQL prints them. No I/O.
namespace logwake::postgres {

// Takes the format of a label, an object's name or a record, and its text. A record's is its count of fields.
using TakeSymbol = std::function<void(const TextFormat&, std::string_view)>;

// Hands over each symbol in the value, at any depth. The names of the system's own objects are left out.
void find_symbols(const TextFormat& format, std::string_view text, const TakeSymbol& take);

// An amount of `money` in any locale's notation, or an array of them, as `numeric` prints it.
std::string money_as_numeric(std::string_view text, int scale);

// The fixed ids of the types that name objects.
namespace type_id {
inline constexpr std::uint32_t regclass = 2205;
inline constexpr std::uint32_t regnamespace = 4089;
inline constexpr std::uint32_t regrole = 4096;
inline constexpr std::uint32_t first_of_users = 16'384;
}  // namespace type_id

}  // namespace logwake::postgres
