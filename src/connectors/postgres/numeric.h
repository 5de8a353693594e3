#pragma once

#include <string>
#include <string_view>

// Between plain decimal notation and the binary form of `numeric`: digits in base 10,000.
namespace logwake::postgres {

void encode_numeric(std::string& out, std::string_view plain);
// The result may point into `scratch`.
std::string_view decode_numeric(std::string_view bytes, std::string& scratch);

}  // namespace logwake::postgres
