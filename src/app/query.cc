#include "app/query.h"

#include <fstream>
#include <iostream>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>
#include <unistd.h>

#include "core/file.h"
#include "core/log.h"
#include "sql/query/session.h"

namespace logwake {
namespace {

sql::Format format_for(const QueryRequest& request) {
  const bool is_terminal = !request.output && isatty(STDOUT_FILENO) != 0;
  if (request.format == sql::Format::parquet && is_terminal)
    throw Error{Remedy::reconfigure, "Parquet is not for a terminal", "add --output FILE"};
  if (request.format) return *request.format;
  const auto extension =
      absl::AsciiStrToLower(std::filesystem::path{request.output.value_or("")}.extension().string());
  if (extension == ".parquet") return sql::Format::parquet;
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") return sql::Format::jsonl;
  return is_terminal ? sql::Format::table : sql::Format::csv;
}

// Results follow each other. A file is not touched before the first is complete.
class Destination {
 public:
  Destination(std::optional<std::string> path, sql::Format format) : path_{std::move(path)}, format_{format} {
    if (!path_) return;
    const auto whole = std::filesystem::absolute(*path_);
    if (access((exists(whole) ? whole : whole.parent_path()).c_str(), W_OK) != 0)
      throw file_error("write", whole);
  }

  void operator()(const std::filesystem::path& result) {
    const bool is_first = !std::exchange(is_used_, true);
    if (!is_first && format_ == sql::Format::parquet)
      throw Error{Remedy::reconfigure, "Parquet holds one result, and this is a second",
                  "run each query by itself"};
    if (path_ && is_first) file_.open(*path_, std::ios::binary);
    std::ostream& out = path_ ? file_ : std::cout;
    std::ifstream in{result, std::ios::binary};
    std::string block(std::size_t{1} << 20U, '\0');
    while (out && in.read(block.data(), std::ssize(block)).gcount() > 0) out.write(block.data(), in.gcount());
    if (out.flush()) return;
    if (errno == EPIPE) throw Error{Remedy::none, "the reader has gone"};
    throw file_error("write", path_.value_or("standard output"));
  }

 private:
  std::optional<std::string> path_;
  sql::Format format_;
  std::ofstream file_;
  bool is_used_ = false;
};

bool is_farewell(std::string_view line) {
  const auto word = absl::AsciiStrToLower(absl::StripSuffix(absl::StripAsciiWhitespace(line), ";"));
  return word == "exit" || word == "quit" || word == "\\q" || word == ".quit";
}

// The next statements, up to a line that ends with a semicolon. Empty at the end of the input.
std::optional<std::string> read_statements(const std::string& prompt) {
  std::string text;
  const auto is_fresh = [&] { return absl::StripAsciiWhitespace(text).empty(); };
  for (std::string line; !line.contains(';') || !sql::Session::is_complete(text);) {
    if (!prompt.empty()) std::cerr << (is_fresh() ? prompt : fmt::format("{:>{}}", "-> ", prompt.size()));
    if (!std::getline(std::cin, line)) return is_fresh() ? std::nullopt : std::optional{text};
    if (is_fresh() && is_farewell(line)) return std::nullopt;
    text.append(is_fresh() ? absl::StripPrefix(line, "\uFEFF") : line) += '\n';
  }
  return text;
}

}  // namespace

bool run_queries(DocumentStore& store, const QueryRequest& request, const std::stop_token& stop) {
  auto options = request.options;
  options.format = format_for(request);
  Destination destination{request.output, options.format};
  sql::Session session{store, options, stop};

  const auto run = [&](const std::string& statements) {
    try {
      session.run(statements, std::ref(destination));
    } catch (const Error&) {
      if (!stop.stop_requested()) throw;
      log::warn("stopped before the query ended");
    }
  };
  if (request.statements) {
    run(std::string{absl::StripPrefix(*request.statements, "\uFEFF")});
    return true;
  }

  const bool is_typed = isatty(STDIN_FILENO) != 0;
  if (is_typed)
    std::cerr
        << "End each statement with a semicolon. SHOW TABLES; lists the collections, and Ctrl-D leaves.\n";
  bool all_ran = true;
  while (!stop.stop_requested()) {
    const auto statements = read_statements(is_typed ? log::printable(store.name()) + "> " : "");
    if (!statements) break;
    try {
      run(*statements);
    } catch (const Error& error) {
      if (error.remedy() == Remedy::none) throw;
      log::error(error);
      all_ran = false;
    }
  }
  return all_ran || is_typed;
}

}  // namespace logwake
