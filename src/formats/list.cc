#include "formats/list.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "formats/cell_text.h"

namespace logwake::list {

Element take_element(std::string_view& text) {
  if (!text.starts_with('"')) {
    const auto bare = text.substr(0, text.find_first_of(",}"));
    text.remove_prefix(bare.size());
    return bare == "NULL" ? std::nullopt : std::optional{std::string{bare}};
  }
  std::string element;
  std::size_t at = 1;
  for (; text.at(at) != '"'; ++at) element += text.at(text[at] == '\\' ? ++at : at);
  text.remove_prefix(at + 1);
  return element;
}

std::optional<std::vector<Element>> elements(std::string_view text) {
  if (!text.starts_with('{') || text.starts_with("{{")) return std::nullopt;
  std::vector<Element> found;
  while (text.size() > 2) {
    text.remove_prefix(1);
    found.push_back(take_element(text));
  }
  return found;
}

void Speller::add(const Cell& cell) {
  text_ += text_.empty() ? '{' : ',';
  if (std::holds_alternative<std::monostate>(cell)) {
    text_ += "NULL";
    return;
  }
  std::string element;
  append_text(element, cell, element_);
  absl::StrAppend(&text_, "\"", absl::StrReplaceAll(element, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

std::string Speller::finish() && { return text_.empty() ? "{}" : std::move(text_) + '}'; }

}  // namespace logwake::list
