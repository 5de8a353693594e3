#include "engine/commands/requests.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "base/log.h"
#include "base/nearest_name.h"
#include "base/random_id.h"
#include "engine/commands/check.h"
#include "engine/pause/own_position.h"
#include "engine/pause/table_fault.h"
#include "engine/state_store.h"
#include "engine/tables/bulk_lookups.h"
#include "engine/tables/phases.h"
#include "engine/verify/repair.h"
#include "model/stored_format.h"

namespace logwake {
namespace {

using nlohmann::json;

void put_request(Sink& sink, const json& request) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  sink.request(fmt::format("{}{:020}-{}", request_prefix, now.count(), random_id()), request.dump());
}

// Suspects' keys are valid only while this stays the same.
std::string key_signature(const Table& table) { return table.source.id + table.mapping.key_signature(); }

std::string decoded(const json& base64) {
  std::string bytes;
  if (!absl::Base64Unescape(base64.get<std::string>(), &bytes))
    throw std::invalid_argument{"a key is not base64"};
  return bytes;
}

struct Request {
  std::vector<int> tables;    // A repair has one.
  std::string key_signature;  // Empty for a resync.
  std::vector<Suspect> suspects;
  std::vector<TableName> dropped;  // A request that has these has nothing else.
};

std::optional<Request> parse(const std::string& text) {
  try {
    const json stored = json::parse(text);
    if (stored.contains("drop")) return Request{.dropped = stored.at("drop")};
    Request request{
        .tables = stored.contains("table") ? json::array({stored.at("table")}) : stored.at("tables"),
        .key_signature = stored.value("key_form", "")};
    for (const auto& suspect : stored.value("suspects", json::array())) {
      request.suspects.emplace_back(suspect.at(0).get<Suspect::Verdict>(), decoded(suspect.at(1)),
                                    decoded(suspect.at(2)));
    }
    return request;
  } catch (const std::exception& fault) {
    log::warn(fmt::format("dropping a request that cannot be read: {}", fault.what()));
    return std::nullopt;
  }
}

void carry_out_for(Table& table, const Request& request, Commit& commit, const Observer& observer) {
  const Context& context = commit.context();
  if (request.key_signature.empty()) phases::give_up_copy(table);
  if (table.is_set_aside() && request.key_signature.empty()) {
    if (context.settings.copy) {
      if (context.settings.changelog)
        log::warn(table.name(), "the changes that waited for it are skipped, as a resync was asked for");
      discard_held_writes(table, commit);
      skip_waiting_changes(table, commit);
    }
    phases::request_try(table, commit);
  }
  if (table.is_set_aside() || !std::holds_alternative<Attached>(table.phase)) return;
  if (request.key_signature.empty()) {
    if (context.settings.copy) phases::await_copy(table, commit);
    if (!context.settings.copy) log::warn(table.name(), "it is not resynced, as source.copy is false");
  } else if (request.key_signature == key_signature(table)) {
    work_on(table, [&] { repair_rows(table, request.suspects, commit, observer); });
    log::info(table.name(), fmt::format("mended {} rows", request.suspects.size()));
  }
}

void carry_out(const Context& context, const Request& request, Commit& commit, const Observer& observer) {
  const auto is_selected = [&](const TableName& name) { return context.settings.selection.includes(name); };
  if (std::ranges::any_of(request.dropped, is_selected)) throw DropRequested{request.dropped};
  for (const int number : request.tables) {
    const auto found = context.state.tables.find(number);
    if (found != context.state.tables.end()) carry_out_for(found->second, request, commit, observer);
  }
}

}  // namespace

Error not_followed(const std::string& pattern, const State& state) {
  std::vector<std::string> others;
  for (const auto& table : state.followed()) others.push_back(table.source.name.name);
  return {Remedy::intervene, fmt::format("the pipeline follows no table '{}'", pattern),
          others.empty() ? "see 'logwake status' for why it follows none"
                         : fmt::format("correct the name (the nearest is '{}'); 'logwake status' lists them",
                                       nearest(pattern, others))};
}

std::vector<std::string> request_resyncs(const Endpoints& endpoints, const Settings& settings,
                                         std::span<const std::string> patterns, const Selection& among) {
  if (!settings.copy) throw settings.needs_copy("a resync was asked for");
  const auto sink = endpoints.sink();
  const State state = state_store::require(sink->progress(), settings.name);
  require_same_pipeline(*endpoints.source(), state, settings);

  std::map<std::string, int> chosen;
  for (const auto& text : patterns) {
    const Pattern pattern{text};
    bool found = false;
    for (const auto& table : state.tables | std::views::values) {
      if ((table.detached() && !table.pause) || !among.includes(table.source.name)) continue;
      if (!pattern.matches(table.source.name) && !pattern.matches(table.name())) continue;
      chosen[table.name().text()] = table.number;
      found = true;
    }
    if (!found) throw not_followed(text, state);
  }
  for (const auto group : chosen | std::views::values | std::views::chunk(group_size))
    request_resync(*sink, std::ranges::to<std::vector>(group));
  return {std::from_range, chosen | std::views::keys};
}

void request_resync(Sink& sink, const std::vector<int>& table_numbers) {
  put_request(sink, {{"tables", table_numbers}});
}

void request_drop(Sink& sink, std::span<const TableName> tables) {
  put_request(sink, {{"drop", std::vector{std::from_range, tables}}});
}

void request_repair(Sink& sink, const Table& table, std::span<const Suspect> suspects) {
  json list = json::array();
  for (const auto& [verdict, key, source_key] : suspects) {
    list.push_back({verdict, absl::Base64Escape(key), absl::Base64Escape(source_key)});
  }
  put_request(sink,
              {{"table", table.number}, {"key_form", key_signature(table)}, {"suspects", std::move(list)}});
}

bool serve_request(const Context& context, const Observer& repair_observer) {
  const auto requests = context.sink.next_request();
  for (const auto& [key, text] : requests) {
    Commit commit{context};
    if (const auto request = parse(text)) carry_out(context, *request, commit, repair_observer);
    commit.entry_changes()[key] = std::nullopt;
    commit.submit();
  }
  return !requests.empty();
}

}  // namespace logwake
