#include "engine/state_store.h"

#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "encoders/stored_mapping.h"
#include "model/fixes.h"
#include "model/stored_format.h"

template <>
inline constexpr std::tuple logwake::stored::members<logwake::Polled>{
    Optional{"passed_at", &Polled::passed_at},
    Optional{"notebook", &Polled::digest_log},
    Optional{"notebook_bytes", &Polled::digest_log_bytes},
    Optional{"notebook_entries", &Polled::digest_log_entries},
};

namespace logwake::state_store {
namespace {

using nlohmann::json;

constexpr int format_version = 1;

struct PhaseName {
  const char* operator()(const Missing& /*phase*/) const { return "missing"; }
  const char* operator()(const Detached& /*phase*/) const { return "detached"; }
  const char* operator()(const Waiting& /*phase*/) const { return "waiting"; }
  const char* operator()(const Attached& /*phase*/) const { return "attached"; }
};

std::string table_key(int table) { return fmt::format("table/{}", table); }
std::string chunk_key(int table, int chunk) { return fmt::format("table/{}/chunk/{}", table, chunk); }

// As milliseconds since 1970.
json time_json(WallTime time) { return absl::ToUnixMillis(absl::FromChrono(time)); }
WallTime time_from(const json& stored) {
  return absl::ToChronoTime(absl::FromUnixMillis(stored.get<std::int64_t>()));
}

constexpr auto stop_entry = "last_stop";
constexpr std::array stage_names{"waiting", "requested", "retrying"};

// A server's words need not be UTF-8.
std::string storable(std::string_view text) {
  return json::parse(json(log::redact(text)).dump(-1, ' ', false, json::error_handler_t::replace));
}

json error_json(const Error& error) {
  return {{"cause", storable(error.what())},
          {"fix", storable(error.fix())},
          {"postponed", error.remedy() == Remedy::postpone},
          {"table", error.table()},
          {"key", storable(error.row().key)},
          {"source_key", absl::Base64Escape(error.row().source_key)},
          {"position_after", error.row().position_after}};
}

Error error_from(const json& stored) {
  RowAtFault row{.key = stored.at("key"), .position_after = stored.at("position_after")};
  std::ignore = absl::Base64Unescape(stored.at("source_key").get<std::string>(), &row.source_key);
  const Error error{stored.at("postponed") ? Remedy::postpone : Remedy::intervene, stored.at("cause"),
                    stored.at("fix")};
  return (stored.at("table").is_null() ? error : error.about(stored.at("table"))).at(std::move(row));
}

Pause pause_from(const json& stored) {
  const auto* stage = std::ranges::find(stage_names, stored.at("stage").get<std::string>());
  if (stage == stage_names.end()) throw std::invalid_argument{"its pause has an unknown stage"};
  return {.cause = error_from(stored.at("error")),
          .since = time_from(stored.at("since")),
          .stage = static_cast<Pause::Stage>(stage - stage_names.begin()),
          .position = stored.at("position").get<std::optional<Position>>()};
}

class Reader {
 public:
  explicit Reader(const StoredProgress& stored) : entries_{&stored.entries} {}

  const std::string& last_key() const { return last_key_; }

  State state() {
    const json pipeline = entry("pipeline");
    if (pipeline.at("format") != format_version) {
      throw Error{Remedy::intervene,
                  fmt::format("the stored progress has format {}, and this Logwake reads format {}",
                              pipeline.at("format").dump(), format_version),
                  "use the version of Logwake that wrote it, or a later one"};
    }
    State state{.id = pipeline.at("id"),
                .source_identity = pipeline.at("source"),
                .changelog = pipeline.at("changelog"),
                .polls = pipeline.value("polls", false),
                .found_names = pipeline.at("found_names"),
                .selection = pipeline.at("selection"),
                .copies = pipeline.value("copies", true),
                .may_lack_rows = pipeline.value("may_lack_rows", false),
                .watched = pipeline.at("watched")};
    for (const auto& [name, value] : pipeline.items()) {
      if (value.is_string() && name != "id" && name != "source") state.source_options[name] = value;
    }
    if (pipeline.contains("former_names")) pipeline.at("former_names").get_to(state.former_names);
    state.position = entry(position_entry);
    if (entries_->contains("as_of")) state.as_of = time_from(entry("as_of"));
    sequence_ = entry("sequence");
    for (int number = 1; number <= pipeline.at("tables").get<int>(); ++number)
      state.tables[number] = table(number);
    state.sequence = sequence_;
    return state;
  }

 private:
  json entry(const std::string& key) {
    last_key_ = key;
    if (!entries_->contains(key)) throw std::invalid_argument{"it is missing"};
    return json::parse(entries_->at(key));
  }

  Table table(int number) {
    const json stored = entry(table_key(number));
    Table table{.number = number,
                .source = stored.at("source"),
                .named_at = stored.at("named_at"),
                .mapping = load_mapping(stored)};
    if (stored.contains("behind_since")) table.behind_since = time_from(stored.at("behind_since"));
    if (stored.contains("pause")) table.pause = pause_from(stored.at("pause"));
    if (stored.at("phase") == "waiting") {
      table.phase = Waiting{};
    } else if (stored.at("phase") == "attached") {
      table.phase = attached(number, stored);
    } else if (stored.at("phase") == "detached") {
      table.phase = Detached{};
    } else if (stored.at("phase") != "missing") {
      throw std::invalid_argument{"its phase is unknown"};
    }
    return table;
  }

  Attached attached(int number, const json& stored) {
    Attached phase{.start = stored.at("start"),
                   .resyncing = stored.at("resyncing"),
                   .estimated_rows = stored.at("estimated_rows"),
                   .read_until = stored.value("read_until", json{}).get<std::optional<Position>>(),
                   .polled = stored.value("polled", Polled{})};
    for (int chunk = 0; chunk < stored.at("chunks").get<int>(); ++chunk) {
      const json part = entry(chunk_key(number, chunk));
      sequence_ = std::max(sequence_, part.at("sequence").get<std::int64_t>());
      phase.copied_rows[chunk] = part.at("copied_rows");
      if (!part.at("rest").is_null()) phase.chunks[chunk] = part.at("rest");
    }
    return phase;
  }

  const std::map<std::string, std::string>* entries_;
  std::string last_key_;
  std::int64_t sequence_ = 0;
};

}  // namespace

std::optional<State> load(const StoredProgress& stored) {
  if (stored.entries.size() == stored.entries.count(stop_entry)) return std::nullopt;
  Reader reader{stored};
  try {
    State state = reader.state();
    state.last_stop = last_stop(stored);
    return state;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& fault) {
    throw Error{
        Remedy::intervene,
        fmt::format("the stored progress cannot be read at '{}': {}", reader.last_key(), fault.what()),
        restore_or_start_over()};
  }
}

State require(const StoredProgress& stored, const std::string& pipeline) {
  if (auto state = load(stored)) return std::move(*state);
  throw Error{Remedy::intervene, fmt::format("the sink has no pipeline '{}'", pipeline),
              "start it with 'logwake run', or give the name that it has with --name"};
}

std::optional<std::string> pipeline_id(const StoredProgress& stored) {
  if (!stored.entries.contains("pipeline")) return std::nullopt;
  const json pipeline = json::parse(stored.entries.at("pipeline"), nullptr, false);
  return pipeline.contains("id") ? pipeline.at("id").get<std::optional<std::string>>() : std::nullopt;
}

// The entry only explains, so a damaged one is no reason to refuse the rest.
std::optional<Stop> last_stop(const StoredProgress& stored) {
  if (!stored.entries.contains(stop_entry)) return std::nullopt;
  try {
    const json entry = json::parse(stored.entries.at(stop_entry));
    return Stop{.cause = error_from(entry.at("error")),
                .time = time_from(entry.at("time")),
                .is_over = entry.at("is_over")};
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

Position read_position(const std::string& entry) {
  return entry.empty() ? Position{} : json::parse(entry).get<Position>();
}

void put_sequence(EntryChanges& progress, const State& state) {
  progress["sequence"] = std::to_string(state.shared_sequence().load());
}

void put_pipeline(EntryChanges& progress, const State& state) {
  put_sequence(progress, state);
  json entry{{"format", format_version},         {"id", state.id},
             {"source", state.source_identity},  {"changelog", state.changelog},
             {"found_names", state.found_names}, {"former_names", state.former_names},
             {"selection", state.selection},     {"watched", state.watched},
             {"tables", state.tables.size()},    {"polls", state.polls},
             {"copies", state.copies},           {"may_lack_rows", state.may_lack_rows}};
  for (const auto& [name, value] : state.source_options) entry[name] = value;
  progress["pipeline"] = entry.dump();
}

void put_position(EntryChanges& progress, const Position& position) {
  progress[position_entry] = json(position).dump();
}

void put_as_of(EntryChanges& progress, const State& state) {
  if (state.as_of) progress["as_of"] = time_json(*state.as_of).dump();
}

void put_stop(EntryChanges& progress, const Stop& stop) {
  progress[stop_entry] =
      json{{"error", error_json(stop.cause)}, {"time", time_json(stop.time)}, {"is_over", stop.is_over}}
          .dump();
}

void put_table(EntryChanges& progress, const Table& table) {
  json stored{{"source", table.source},
              {"named_at", table.named_at},
              {"phase", std::visit(PhaseName{}, table.phase)}};
  store_mapping(stored, table.mapping);
  if (table.behind_since && (table.pause || !table.is_in_sync()))
    stored["behind_since"] = time_json(*table.behind_since);
  if (const auto& pause = table.pause) {
    stored["pause"] = {{"error", error_json(pause->cause)},
                       {"since", time_json(pause->since)},
                       {"stage", stage_names.at(std::to_underlying(pause->stage))},
                       {"position", pause->position}};
  }
  if (const auto* attached = std::get_if<Attached>(&table.phase)) {
    stored.update({{"start", attached->start},
                   {"resyncing", attached->resyncing},
                   {"chunks", attached->copied_rows.size()},
                   {"estimated_rows", attached->estimated_rows},
                   {"read_until", attached->read_until},
                   {"polled", attached->polled}});
  }
  progress[table_key(table.number)] = stored.dump();
}

void put_chunk(EntryChanges& progress, const State& state, const Table& table, int chunk,
               const std::optional<Chunk>& rest, std::int64_t copied_rows) {
  progress[chunk_key(table.number, chunk)] =
      json{{"rest", rest}, {"copied_rows", copied_rows}, {"sequence", state.shared_sequence().load()}}.dump();
}

void erase_chunks(EntryChanges& progress, const Table& table) {
  const auto* attached = std::get_if<Attached>(&table.phase);
  if (attached == nullptr) return;
  for (const auto& [chunk, rows] : attached->copied_rows)
    progress[chunk_key(table.number, chunk)] = std::nullopt;
}

}  // namespace logwake::state_store
