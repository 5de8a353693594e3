#include "connectors/kit/config_value.h"

#include <cstdlib>
#include <fstream>
#include <ranges>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include "base/nearest_name.h"
#include "formats/bson/json.h"
#include "formats/text.h"

namespace logwake {
namespace {

constexpr std::size_t max_file_bytes = 1 << 20;
constexpr int max_json_depth = 90;

std::string read_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string bytes(max_file_bytes + 1, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (file.fail() && !file.eof()) {
    throw Error{Remedy::reconfigure,
                fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)),
                "check the path after -c"};
  }
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  if (bytes.size() > max_file_bytes) {
    throw Error{Remedy::reconfigure, path + " is larger than 1 MiB",
                "select tables by pattern, as in \"events_*\""};
  }
  return bytes;
}

void append_scalar(std::string& out, const std::string& text, bool is_unquoted) {
  const auto lower = absl::AsciiStrToLower(text);
  if (is_unquoted &&
      (lower == "true" || lower == "false" || nlohmann::json::parse(text, nullptr, false).is_number())) {
    out += lower;
  } else {
    bson::append_json_string(out, text);
  }
}

}  // namespace

ConfigValue::ConfigValue(std::string file, std::string name, const YAML::Node& node, int line)
    : file_{std::move(file)}, name_{std::move(name)}, node_{node}, line_{line} {}

ConfigValue ConfigValue::load(const std::string& path) {
  try {
    auto documents = YAML::LoadAll(read_file(path));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1) {
      ConfigValue{path, "", {}, documents[1].Mark().line}.fail("a second YAML document starts here",
                                                               "keep one pipeline a file");
    }
    return {path, "the file", documents.empty() ? YAML::Node{} : documents.front(), 0};
  } catch (const YAML::Exception& error) {
    // The parser would quote an unknown alias, which may be a password that starts with *.
    const bool names_alias = error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR);
    ConfigValue{path, "", {}, error.mark.line}.fail(
        "this is not valid YAML: " + (names_alias ? "a value starts with *" : error.msg),
        "indent with spaces, and quote values that start with * or hold ': '");
  }
}

void ConfigValue::located(const std::function<void()>& action) const {
  try {
    action();
  } catch (const Error& problem) {
    fail(problem.what(), problem.fix());
  }
}

Error ConfigValue::error(const std::string& cause, const std::string& fix) const {
  return {Remedy::reconfigure, fmt::format("{}, line {}: {}", file_, line_ + 1, cause), fix};
}

void ConfigValue::fail_value(const std::string& fix) const {
  fail(fmt::format("{} is '{}'", name_, text()), fix);
}

std::string ConfigValue::text() const {
  if (node_.IsMap() || node_.IsSequence())
    fail(fmt::format("{} takes a single value", name_), "write it as 'key: value'");
  // YAML reads an unquoted exclusion, `- !debug`, as a tag.
  const bool tagged = node_.Tag().size() > 1 && node_.Tag().starts_with('!');
  std::string value = expand(node_.IsScalar() ? node_.Scalar() : "");
  if (tagged) value.insert(0, node_.Tag());
  absl::StripAsciiWhitespace(&value);
  if (value.empty()) fail(fmt::format("{} has no value", name_), "give it one, or remove the line");
  if (!text::is_clean(value)) fail(fmt::format("{} is not UTF-8 text", name_), "save the file as UTF-8");
  return value;
}

std::string ConfigValue::name() const {
  auto trimmed = text();
  return node_.Tag() == "!" ? expand(node_.Scalar()) : trimmed;
}

std::string ConfigValue::secret() const {
  // YAML takes a value that starts with ! or & for a tag or an anchor, and `null` or `~` for none.
  if (!node_.IsScalar() || node_.Tag().size() > 1 || node_.Scalar().empty())
    fail(fmt::format("{} has no value that YAML reads as text", name_), "put it in single quotes");
  // A secret may itself hold what looks like a variable, so only a whole value is taken for one.
  const std::string& typed = node_.Scalar();
  return typed.starts_with("${") && typed.find('}') == typed.size() - 1 ? expand(typed) : typed;
}

std::string ConfigValue::expand(std::string_view text) const {
  std::string out;
  for (auto start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const auto end = text.find('}', start);
    if (end == std::string_view::npos)
      fail(fmt::format("{} has a '${{' with no '}}'", name_), "write ${NAME}");
    const std::string variable{text.substr(start + 2, end - start - 2)};
    const char* value =
        std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): no worker has started yet.
    if (value == nullptr) fail(fmt::format("the environment variable {} is not set", variable), "export it");
    out.append(text.substr(0, start)).append(value);
    text.remove_prefix(end + 1);
  }
  return out.append(text);
}

bool ConfigValue::boolean() const {
  bool value = false;
  if (!absl::SimpleAtob(text(), &value)) fail_value("write true or false");
  return value;
}

int ConfigValue::integer(int least, int most) const {
  int value = 0;
  if (!absl::SimpleAtoi(text(), &value) || value < least || value > most)
    fail_value(fmt::format("write a whole number from {} to {}", least, most));
  return value;
}

std::chrono::milliseconds ConfigValue::duration() const {
  absl::Duration value;
  if (!absl::ParseDuration(absl::StrReplaceAll(absl::AsciiStrToLower(text()), {{" ", ""}}), &value) ||
      value < absl::Milliseconds(1) || value > absl::Hours(24 * 366)) {
    fail_value("write a time of at least 1ms with its unit, as in 500ms, 2s or 1m");
  }
  return absl::ToChronoMilliseconds(value);
}

std::size_t ConfigValue::size() const {
  static const std::map<std::string, double> units{{"", 1},         {"b", 1},       {"kb", 1e3},
                                                   {"mb", 1e6},     {"gb", 1e9},    {"kib", 0x1p10},
                                                   {"mib", 0x1p20}, {"gib", 0x1p30}};
  const auto value = absl::StrReplaceAll(absl::AsciiStrToLower(text()), {{" ", ""}});
  const auto end = std::min(value.find_first_not_of("0123456789."), value.size());
  const auto unit = units.find(value.substr(end));
  double amount = 0;
  if (unit == units.end() || !absl::SimpleAtod(value.substr(0, end), &amount) ||
      amount * unit->second > 0x1p50) {
    fail_value("write a size as in 64MiB, 500kB or 1GB, or 0 for no limit");
  }
  return static_cast<std::size_t>(amount * unit->second);
}

std::string ConfigValue::json() const {
  std::string out;
  try {
    append_json(out, node_.IsScalar() ? YAML::Load(node_.Scalar()) : node_, 0);
  } catch (const YAML::Exception& error) {
    fail(fmt::format("{} is neither YAML nor JSON: {}", name_, error.msg), "check its brackets and quotes");
  }
  return out;
}

void ConfigValue::append_json(std::string& out, const YAML::Node& node, int depth) const {
  // An alias can hold itself, or multiply.
  if (depth > max_json_depth || out.size() > max_file_bytes)
    fail(name_ + " is too deep or too large", "simplify it");
  std::set<std::string> keys;
  const auto append_key = [&](const YAML::Node& key) {
    if (!key.IsScalar()) fail(name_ + " has a key that is not text", "put it in quotes");
    if (!keys.insert(key.Scalar()).second)
      fail(fmt::format("{} has '{}' twice, and only one would count", name_, key.Scalar()), "join the two");
    bson::append_json_string(out, key.Scalar());
    out += ':';
  };
  if (node.IsNull()) {
    out += "null";
  } else if (node.IsScalar()) {
    append_scalar(out, expand(node.Scalar()), node.Tag() == "?");
  } else {
    out += node.IsMap() ? '{' : '[';
    for (const char* separator = ""; const auto& entry : node) {
      out += std::exchange(separator, ",");
      if (node.IsMap()) append_key(entry.first);
      append_json(out, node.IsMap() ? entry.second : static_cast<const YAML::Node&>(entry), depth + 1);
    }
    out += node.IsMap() ? '}' : ']';
  }
}

std::vector<ConfigValue> ConfigValue::list() const {
  if (!node_.IsSequence()) return {*this};
  std::vector<ConfigValue> items;
  for (const auto& item : node_) items.push_back({file_, "an entry of " + name_, item, item.Mark().line});
  return items;
}

bool ConfigValue::is_unquoted_scalar() const { return node_.IsScalar() && node_.Tag() == "?"; }

bool ConfigValue::is_map() const { return node_.IsMap(); }

std::vector<std::pair<std::string, ConfigValue>> ConfigValue::entries() const {
  if (!node_.IsMap() && !node_.IsNull()) {
    fail(fmt::format("{} takes keys with values", name_),
         "write them below it, indented, each as 'key: value'");
  }
  std::vector<std::pair<std::string, ConfigValue>> entries;
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    const ConfigValue key{file_, "a key", entry.first, entry.first.Mark().line};
    const auto name = key.name();
    if (!seen.insert(name).second) key.fail(fmt::format("'{}' is given twice", name), "remove one");
    entries.emplace_back(name, ConfigValue{file_, fmt::format("'{}'", name), entry.second, key.line_});
  }
  return entries;
}

void ConfigValue::read(const std::map<std::string, Handler>& handlers) const {
  std::set<std::string> seen;
  for (const auto& [written, value] : entries()) {
    const auto key = absl::AsciiStrToLower(absl::StripAsciiWhitespace(written));
    const auto handler = handlers.find(key);
    if (handler == handlers.end()) {
      // What follows the colon is a value, and may be a password.
      if (const auto colon = written.find_first_of(":="); colon != std::string::npos)
        value.fail(fmt::format("unknown key '{}...'", written.substr(0, colon + 1)),
                   "write a colon and a space between a key and its value");
      const auto known = handlers | std::views::keys | std::ranges::to<std::vector>();
      const auto head = key.substr(0, key.find('.'));
      value.fail(fmt::format("unknown key '{}'", written),
                 handlers.contains(head) ? fmt::format("write '{}:', with '{}:' indented on a line below it",
                                                       head, key.substr(head.size() + 1))
                                         : fmt::format("the nearest known key is '{}'", nearest(key, known)));
    }
    if (!seen.insert(key).second) value.fail(fmt::format("'{}' is given twice", key), "remove one");
    handler->second(value);
  }
}

}  // namespace logwake
