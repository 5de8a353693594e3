#include "connectors/postgres/source/table_read.h"

#include <array>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/clock.h"
#include "base/log.h"
#include "connectors/postgres/locks.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

constexpr std::chrono::milliseconds longest_blocking{250};

// The second column is whether the relation is still the table, or a part of it.
constexpr auto read_relation = R"(
  WITH RECURSIVE up (id) AS (SELECT $2::oid UNION SELECT inhparent FROM up JOIN pg_inherits ON inhrelid = id)
  SELECT $1::text::regclass = $2, $3::oid IN (TABLE up) AND coalesce(pg_partition_root($2), $3) = $3,
         pg_relation_filenode($2), pg_current_snapshot())";

constexpr auto list_columns = R"(
  SELECT attnum, attname, atttypid, atttypmod FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped)";

constexpr std::uint32_t bigint_type = 20;

// A view computes its values by the role's settings, which a NULL puts back. The answer is two lists of calls
// that switch to Logwake's own settings and back, and the length of each.
constexpr auto use_roles_settings = R"(
  WITH own AS MATERIALIZED (
    SELECT name, current_setting(name) AS setting
    FROM unnest('{TimeZone, DateStyle, IntervalStyle, bytea_output, extra_float_digits, lc_monetary}'::text[]) name)
  SELECT string_agg(format('set_config(%L, %L, true)', name, setting), ', '),
         string_agg(format('set_config(%L, NULL, true)', name), ', '), count(set_config(name, NULL, true))
  FROM own)";

// Any other value is read in binary, or has a text that no setting changes.
bool is_printed_by_settings(const SourceColumnType& type) {
  return (type.as_text && !type.is_enum) || is_text_on_wire(type.column.type.kind);
}

bool is_same_kind(Type a, Type b) {
  const auto is_numeric = [](Type type) { return type.kind == Kind::decimal || type.kind == Kind::numeric; };
  return (a.kind == b.kind && a.element == b.element) || (is_numeric(a) && is_numeric(b));
}

}  // namespace

TableRead::TableRead(Server& server, const ReadRequest& table, const std::optional<std::string>& part)
    : server_{server}, table_{table}, connection_{server.lease()} {
  const auto relation_id = part.value_or(table.table.id);
  RelationNames& names = server.relation_names();
  try {
    if (const auto known = names.find(relation_id); known && begin(*known, relation_id, !part)) return;
  } catch (const ServerError& error) {
    // Nothing has that name any more, or something else has.
    if (!error.state().starts_with("42") && !error.state().starts_with("3F")) throw;
  } catch (const Error&) {
    names.forget(relation_id);
    throw;
  }
  names.forget(relation_id);
  watcher_ = {};
  if (!connection_->is_idle()) connection_->run("ROLLBACK");

  const auto named =
      connection_->prepared("SELECT oid::regclass, relkind FROM pg_class WHERE oid = $1", {relation_id});
  if (named.size() == 0) return;
  const RelationName name{.sql = named.text(), .kind = named.text(0, 1)};
  if (!begin(name, relation_id, !part))
    throw Error{Remedy::retry, table.table.name.text() + " was renamed while it was read"};
  names.set(relation_id, name);
}

bool TableRead::begin(const RelationName& name, const std::string& relation_id, bool with_children) {
  const bool has_children = with_children && server_.hierarchies().of_parent(relation_id) != nullptr;
  const auto from = (name.kind == "p" || has_children ? "" : "ONLY ") + name.sql;
  const bool can_lock = name.kind != "m" && name.kind != "f";
  const auto watch = [this] {
    watcher_ = std::jthread{[this, backend = connection_->backend()](const std::stop_token& stop) {
      end_if_blocking(stop, backend);
    }};
  };
  if (!connection_->is_pooled()) watch();
  // The lock comes before the snapshot, which could otherwise find a rewritten table empty.
  const auto statements = std::to_array<Statement>(
      {{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"},
       {fmt::format("SET LOCAL {}", brief_lock_wait)},
       {.sql = can_lock ? fmt::format("LOCK {} IN ACCESS SHARE MODE", from) : "", .is_repeated = false},
       {read_relation, {name.sql, relation_id, table_.table.id}},
       {list_columns, {table_.table.id}}});
  std::vector<Result> results;
  waiting_briefly(*connection_, table_.table, [&] { results = connection_->query_all(statements); });
  // Behind a pooler, only the open transaction tells which process is ours.
  if (connection_->is_pooled()) watch();

  const Result& facts = results[3];
  if (!facts.flag()) return false;
  if (!facts.flag(0, 1)) return true;
  // Some tables that inherit from this one can be tables of their own.
  from_ = has_children ? fmt::format("(SELECT tableoid, xmin, * FROM {} WHERE tableoid = ANY ('{}'))", from,
                                     server_.hierarchies().member_ids(relation_id))
                       : from;
  file_ = facts.text(0, 2);
  snapshot_ = facts.text(0, 3);
  find_columns(results.back());
  if (name.kind == "v") {
    const auto calls = connection_->prepared(use_roles_settings, {});
    view_settings_ = {.to_own = calls.text(), .to_roles = calls.text(0, 1), .count = calls.number<int>(0, 2)};
  }
  connection_->expect_rows();
  return true;
}

void waiting_briefly(Connection& connection, const SourceTable& table,
                     const std::function<void()>& statements) {
  try {
    statements();
  } catch (const ServerError& error) {
    if (!error.is_lock_timeout()) throw;
    connection.run("ROLLBACK");
    throw table_is_locked(table.name, "source", blockers_of(connection, table.id, Holders::writers));
  }
}

void TableRead::find_columns(const Result& rows) {
  const SourceSchema& schema = *table_.schema;
  fields_.resize(schema.columns.size());
  for (int row = 0; row < rows.size(); ++row) {
    const Column* column = schema.find(rows.number<int>(row, 0));
    if (column == nullptr || !schema.needs(column->id)) continue;
    auto type = server_.types().resolve(*connection_, rows.number<std::uint32_t>(row, 2),
                                        rows.number<std::int32_t>(row, 3));
    if (!is_same_kind(type.column.type, column->type)) {
      outdated_ = true;
      continue;
    }
    fields_[schema.index_of(column->id)] = {.name = "t." + quote(rows.view(row, 1)), .type = std::move(type)};
  }
  if (schema.find(origin_column_id) != nullptr && schema.needs(origin_column_id)) {
    fields_[schema.index_of(origin_column_id)] = {
        .name = "t.tableoid::int8", .type = server_.types().resolve(*connection_, bigint_type, -1)};
  }
  for (const int id : schema.key) {
    if (find(id) == nullptr) outdated_ = true;
  }
}

const TableRead::SelectedColumn* TableRead::find(int column) const {
  const auto& found = fields_[table_.schema->index_of(column)];
  return found ? &*found : nullptr;
}

// The inner query has the view compute the value before the settings change.
std::string TableRead::ViewSettings::text_of(const std::string& value) const {
  return fmt::format("(SELECT (ARRAY[{}, {}, {}])[{}] FROM (SELECT {} OFFSET 0) computed (value))", to_own,
                     output_text("computed.value"), to_roles, count + 1, value);
}

std::string TableRead::select_list() const {
  std::vector<std::string> values;
  for (const auto& field : fields_) {
    if (!field) continue;
    const auto& [name, type, kind] = *field;
    const auto* to_number = type.column.type.kind == Kind::list ? "::money[]::numeric[]" : "::money::numeric";
    const auto value = type.money_scale ? name + to_number : name;
    if (view_settings_ && is_printed_by_settings(type)) {
      values.push_back(view_settings_->text_of(value));
    } else {
      values.push_back(type.as_text ? output_text(value) : to_wire(type.column, value));
    }
  }
  return absl::StrJoin(values, ", ");
}

// Behind a pooler the watcher has to stop first, as the session is another client's once it has committed.
std::string TableRead::ending_with(const std::string& statement) const {
  return connection_->is_pooled() ? statement : statement + "; COMMIT";
}

void TableRead::end() {
  watcher_ = {};
  if (!connection_->is_idle()) connection_->run("COMMIT");
}

void TableRead::end_if_blocking(const std::stop_token& stop, int backend) const {
  try {
    for (sleep_for(longest_blocking, stop); !stop.stop_requested(); sleep_for(longest_blocking, stop)) {
      const auto ended = server_.lease()->prepared(R"(
        SELECT pg_terminate_backend($1)
        WHERE EXISTS (SELECT FROM pg_locks WHERE NOT granted AND $1 = ANY (pg_blocking_pids(pid))))",
                                                   {std::to_string(backend)});
      if (ended.size() == 0) continue;
      log::warn(table_.table.name, "giving way to a session that waits for it");
      return;
    }
  } catch (const Error& error) {
    log::warn(fmt::format("cannot tell whether reading {} blocks anybody: {}", table_.table.name.text(),
                          error.what()));
  }
}

}  // namespace logwake::postgres
