#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace logwake {

// Splits the text of a JSON object into its members, each left as it is spelled.
class JsonObjectReader {
 public:
  struct Member {
    std::string_view name;  // Without its quotes.
    std::string_view value;
  };

  JsonObjectReader();
  ~JsonObjectReader();

  // Valid until the next call. Empty if the text is no object.
  std::span<const Member> split(std::string_view json);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace logwake
