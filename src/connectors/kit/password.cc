#include "connectors/kit/password.h"

#include <fstream>
#include <system_error>

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "base/command_output.h"

namespace logwake {
namespace {

constexpr std::size_t max_password_bytes = 64 << 10;
constexpr std::chrono::seconds longest_command{10};

std::string read_password_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string bytes(max_password_bytes + 1, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (file.fail() && !file.eof()) {
    throw Error{
        Remedy::retry,
        fmt::format("cannot read the password_file {}: {}", path, std::generic_category().message(errno)),
        "check its path and its permissions"};
  }
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

std::string run_password_command(const std::string& command) {
  const auto output = command_output(command, longest_command, max_password_bytes + 1);
  if (output) return *output;
  throw Error{Remedy::retry, "the password_command " + output.error(),
              "run it by hand as this user; it has to print the password alone"};
}

// Editors and `echo` add a byte order mark and a line's end. Spaces can be part of a password.
std::string one_line(std::string_view text, std::string_view origin) {
  const bool is_too_long = text.size() > max_password_bytes;
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (!is_too_long && !text.empty() &&
      text.find_first_of(std::string_view{"\n\0", 2}) == std::string_view::npos)
    return std::string{text};
  throw Error{Remedy::retry,
              fmt::format("the {} gives {}", origin,
                          text.empty() ? "no password" : "more than one line of UTF-8 text, or over 64 KiB"),
              "it has to give the password alone"};
}

}  // namespace

ConfigValue::Handlers Password::keys() {
  return {
      {"password", [this](const ConfigValue& value) { set(From::text, value, value.secret()); }},
      {"password_file", [this](const ConfigValue& value) { set(From::file, value, value.name()); }},
      {"password_command", [this](const ConfigValue& value) { set(From::command, value, value.text()); }}};
}

void Password::set(From from, const ConfigValue& setting, std::string value) {
  if (from_ != From::nowhere)
    setting.fail("the password is given in two ways",
                 "keep one of password, password_file and password_command");
  from_ = from;
  value_ = std::move(value);
  unless_taken_ = setting.error("this sink signs in with no password",
                                "remove the line; Iceberg's secrets go under catalog: and s3:");
}

std::optional<std::string> Password::read() const {
  switch (from_) {
    case From::nowhere: return std::nullopt;
    case From::text: return value_;
    case From::file: return one_line(read_password_file(value_), "password_file " + value_);
    case From::command: return from_command();
  }
  std::unreachable();
}

// A pipeline opens many connections at once.
std::string Password::from_command() const {
  auto& [mutex, password, good_until] = *last_output_;
  const std::scoped_lock lock{mutex};
  if (Clock::now() < good_until) return password;
  password = one_line(run_password_command(value_), "password_command");
  good_until = Clock::now() + 2s;
  return password;
}

void Password::require_taken() const {
  if (unless_taken_) throw Error{*unless_taken_};
}

}  // namespace logwake
