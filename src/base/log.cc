#include "base/log.h"

#include <cstdio>
#include <mutex>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/printable.h"

namespace logwake::log {
namespace {

std::string json_string(std::string_view text) {
  return terminal::escaped_json(
      nlohmann::json(redact(text)).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

// Empty for a value that is empty.
std::string json_member(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(",\"{}\":{}", name, json_string(value));
}

struct Console {
  Console() { logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%-7l%$ %v", spdlog::pattern_time_type::utc); }

  void write(spdlog::level::level_enum level, const Error& error) {
    write(level, error.what(), error.table(), error.fix(), error.row().key);
  }

  void write(spdlog::level::level_enum level, std::string_view message,
             const std::optional<TableName>& table = {}, std::string_view fix = {},
             std::string_view key = {}) {
    const std::scoped_lock lock{mutex};
    if (uses_json) {
      logger->log(level, json_string(message) + json_member("pipeline", pipeline) +
                             json_member("table", table ? table->text() : "") + json_member("key", key) +
                             json_member("fix", fix));
      return;
    }
    erase_footer();
    logger->log(level, terminal::printable(redact(message)));
    if (!fix.empty()) logger->log(level, "  fix: " + terminal::printable(redact(fix)));
    draw_footer();
  }

  void erase_footer() const {
    if (!footer.empty()) show(fmt::format("\r\x1b[{}A\x1b[J", footer.size()));
  }

  // Wrapping is off meanwhile, so that each line takes one row of a narrow terminal.
  void draw_footer() const {
    if (!footer.empty()) show(fmt::format("\x1b[?7l{}\x1b[?7h\n", absl::StrJoin(footer, "\n")));
  }

  static void show(const std::string& text) { std::ignore = std::fputs(text.c_str(), stderr); }

  std::mutex mutex;
  std::shared_ptr<spdlog::logger> logger = spdlog::stderr_color_st("logwake");
  std::vector<std::string> footer;
  std::string pipeline;
  bool uses_json = false;  // Set before any other thread logs.
};

Console& console() {
  static Console instance;
  return instance;
}

void hide_user_password(std::string& word) {
  const auto scheme = word.find("://");
  if (scheme == std::string::npos) return;
  const auto colon = word.find(':', scheme + 3);
  const auto at = word.rfind('@');
  if (at != std::string::npos && colon < at) word.replace(colon + 1, at - colon - 1, "***");
}

void hide_option_password(std::string& word) {
  const std::string lower = absl::AsciiStrToLower(word);
  for (const std::string_view option : {"password=", "token:", "secret="}) {
    const auto found = lower.find(option);
    // A word that ends here, such as the name `access_token:`, has no secret. Nor has one that is cut
    // already.
    if (found != std::string::npos && found + option.size() < word.size())
      word.replace(found + option.size(), std::string::npos, "***");
  }
}

}  // namespace

std::string redact(std::string_view text) {
  std::vector<std::string> words = absl::StrSplit(text, ' ');
  for (auto& word : words) {
    hide_user_password(word);
    hide_option_password(word);
  }
  return absl::StrJoin(words, " ");
}

void use_json() {
  if (console().uses_json) return;  // A reload reads the flags again, while other threads log.
  console().logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                                spdlog::pattern_time_type::utc);
  console().uses_json = true;
}

bool uses_json() { return console().uses_json; }

void info(std::string_view message) { console().write(spdlog::level::info, message); }

void warn(std::string_view message) { console().write(spdlog::level::warn, message); }

void warn(const Error& error) { console().write(spdlog::level::warn, error); }
void error(const Error& error) { console().write(spdlog::level::err, error); }

void info(const TableName& table, std::string_view message) {
  console().write(spdlog::level::info, fmt::format("{}: {}", table.text(), message), table);
}

void warn(const TableName& table, std::string_view message) {
  console().write(spdlog::level::warn, fmt::format("{}: {}", table.text(), message), table);
}

void set_pipeline(std::string name) {
  const std::scoped_lock lock{console().mutex};
  console().pipeline = std::move(name);
}

void footer(std::vector<std::string> lines) {
  const std::scoped_lock lock{console().mutex};
  console().erase_footer();
  console().footer = std::move(lines);
  console().draw_footer();
}

}  // namespace logwake::log
