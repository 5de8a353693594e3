#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <yaml-cpp/node/node.h>

#include "base/error.h"

namespace logwake {

// A value in a configuration file. Whatever is wrong with it is told with its file and line.
class ConfigValue {
 public:
  using Handler = std::function<void(const ConfigValue&)>;
  using Handlers = std::map<std::string, Handler>;  // By key.

  static ConfigValue load(const std::string& path);

  // The value, trimmed, with each ${NAME} taken from the environment.
  std::string text() const;
  // As `text`, but quotes keep the spaces at either end, which a field's name can have.
  std::string name() const;

  // The value exactly as it is typed, or as its variable has it.
  std::string secret() const;

  bool boolean() const;
  int integer(int least, int most) const;
  std::chrono::milliseconds duration() const;
  std::size_t size() const;  // In bytes.

  // The value as JSON. Text, as in a block or in quotes, is read as YAML or JSON itself.
  std::string json() const;

  // A single value counts as a list of one.
  std::vector<ConfigValue> list() const;

  bool is_unquoted_scalar() const;
  bool is_map() const;
  std::vector<std::pair<std::string, ConfigValue>> entries() const;

  // Hands each entry to the handler for its key, in any letter case. Any other key is an error.
  void read(const Handlers& handlers) const;

  Error error(const std::string& cause, const std::string& fix) const;
  [[noreturn]] void fail(const std::string& cause, const std::string& fix) const { throw error(cause, fix); }

  // Gives this file and line to an error of `action`, which knows nothing of files.
  void located(const std::function<void()>& action) const;

 private:
  ConfigValue(std::string file, std::string name, const YAML::Node& node, int line);
  [[noreturn]] void fail_value(const std::string& fix) const;
  void append_json(std::string& out, const YAML::Node& node, int depth) const;
  std::string expand(std::string_view text) const;

  std::string file_;
  std::string name_;
  YAML::Node node_;
  int line_;
};

}  // namespace logwake
