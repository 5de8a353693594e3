#pragma once

#include <string>
#include <string_view>

// Between plain decimal notation and the binary form of `numeric`: digits in base 10,000.
namespace logwake::postgres {

void encode_numeric(std::string& out, std::string_view plain);
std::string decode_numeric(std::string_view bytes);

}  // namespace logwake::postgres
