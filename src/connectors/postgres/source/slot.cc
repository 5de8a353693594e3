#include "connectors/postgres/source/slot.h"

#include <thread>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/log.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {

namespace {

std::string oldest_writers(Connection& connection) {
  return connection
      .query(R"(
    SELECT ', such as ' || string_agg(writer, ', ') FROM (
      SELECT format('that of session %s of the role %I', pid, usename), age(backend_xid) FROM pg_stat_activity
      WHERE backend_xid IS NOT NULL AND usename IS NOT NULL
      UNION ALL SELECT format('the prepared one %L', gid), age(transaction) FROM pg_prepared_xacts
      ORDER BY 2 DESC LIMIT 3) oldest (writer))")
      .text();
}

}  // namespace

void copy_slot(Connection& connection, const std::string& slot, const std::string& copy) {
  try {
    connection.query("SELECT pg_copy_logical_replication_slot($1, $2, false)", {slot, copy});
  } catch (const ServerError& error) {
    if (error.state() == sqlstate::limit_exceeded) {
      throw Error{Remedy::intervene, "the source has no free replication slot to keep its log in",
                  "drop a slot, or raise max_replication_slots and restart PostgreSQL"};
    }
    if (error.is_transient() || read_slot(connection, slot)) throw;
    throw Error{Remedy::resync, fmt::format("the slot {} is gone or invalidated", slot)};
  }
}

void create_slot(Connection& connection, const std::string& slot, bool temporary) {
  const std::jthread notice{[writers = oldest_writers(connection)](const std::stop_token& stop) {
    for (sleep_for(2s, stop); !stop.stop_requested(); sleep_for(1min, stop))
      log::info("the new replication slot waits for the source's open transactions to end" + writers);
  }};
  connection.query("SELECT pg_create_logical_replication_slot($1, 'pgoutput', $2)",
                   {slot, temporary ? "true" : "false"});
}

void free_slot(Connection& connection, const std::string& slot) {
  const auto deadline = Clock::now() + 10s;
  constexpr auto end_reader =
      "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = $1 AND active";
  try {
    while (connection.finds_rows(end_reader, {slot})) {
      if (Clock::now() > deadline)
        throw Error{Remedy::retry, fmt::format("the slot {} is still in use", slot)};
      std::this_thread::sleep_for(5ms);
    }
  } catch (const ServerError& error) {
    if (error.state() != sqlstate::insufficient_privilege) throw;
    const auto reader = connection.query(
        "SELECT pid, quote_ident(usename) FROM pg_replication_slots JOIN pg_stat_activity ON pid = "
        "active_pid WHERE slot_name = $1",
        {slot});
    if (reader.size() == 0) return;
    throw Error{Remedy::intervene,
                fmt::format("session {} of the role {} is reading the slot {}", reader.text(0, 0),
                            reader.text(0, 1), slot),
                "stop that process, or connect as " + reader.text(0, 1)};
  }
}

bool drop_slot(Connection& connection, const std::string& slot) {
  free_slot(connection, slot);
  return connection.finds_rows(
      "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1", {slot});
}

std::optional<SlotFacts> read_slot(Connection& connection, const std::string& slot) {
  const auto row = connection.query(R"(
    SELECT confirmed_flush_lsn, pg_current_wal_insert_lsn() - restart_lsn, safe_wal_size FROM pg_replication_slots s
    WHERE slot_name = $1 AND database = current_database() AND plugin = 'pgoutput' AND wal_status <> 'lost'
      AND confirmed_flush_lsn IS NOT NULL AND restart_lsn IS NOT NULL AND to_json(s) ->> 'invalidation_reason' IS NULL)",
                                    {slot});
  if (row.size() == 0) return std::nullopt;
  return SlotFacts{.confirmed = parse_lsn(row.view(0, 0)),
                   .retention = {.bytes = row.number<std::int64_t>(0, 1),
                                 .spare_bytes = number::parse<std::int64_t>(row.view(0, 2))}};
}

std::vector<std::string> idle_slot_notices(Connection& connection, const std::string& except) {
  const auto rows = connection.query(R"(
    SELECT slot_name, quote_ident(database), pg_size_pretty(coalesce(head - restart_lsn, 0))
    FROM pg_replication_slots,
         (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END) wal (head)
    WHERE starts_with(slot_name, 'logwake_') AND slot_name <> $1 AND plugin = 'pgoutput' AND NOT active AND NOT temporary
      AND slot_name NOT IN (SELECT slot_name || '_paused' FROM pg_replication_slots WHERE active OR slot_name = $1)
    ORDER BY restart_lsn, slot_name)",
                                     {except});
  std::vector<std::string> notices;
  for (int row = 0; row < rows.size(); ++row) {
    notices.push_back(fmt::format(
        "the slot {0} is idle and keeps {2} of WAL; if its pipeline is gone for good, run this in the "
        "database {1}: SELECT pg_drop_replication_slot('{0}'); DROP PUBLICATION IF EXISTS {0};",
        rows.view(row, 0), rows.view(row, 1), rows.view(row, 2)));
  }
  return notices;
}

TemporarySlot::~TemporarySlot() {
  if (name_.empty()) return;
  try {
    server_.lease()->run("DROP PUBLICATION IF EXISTS " + quote(name_));
  } catch (const Error& error) {
    log::warn(fmt::format("the publication {} is left for the next run to drop: {}", name_, error.what()));
  }
}

Connection& TemporarySlot::open(const std::string& name) {
  connection_ = server_.open();
  if (connection_->is_pooled()) {
    throw Error{Remedy::intervene,
                "the source URL leads to a pooler, which would keep this run's temporary slot",
                "connect to the server itself, or store the progress with --state"};
  }
  name_ = name;
  drop_slot(*connection_, name);
  connection_->query("SELECT pg_advisory_lock(hashtextextended($1, 0))", {name});
  return *connection_;
}

void TemporarySlot::release(Lsn lsn) {
  const auto now = Clock::now();
  if (!connection_ || now - last_release_ < 5s) return;
  last_release_ = now;
  connection_->query("SELECT pg_replication_slot_advance($1, $2)", {name_, lsn_text(lsn)});
}

void drop_abandoned_publications(Connection& connection) {
  const auto abandoned = connection.query(R"(
    SELECT pubname FROM pg_publication WHERE CASE WHEN starts_with(pubname, $1) AND pg_has_role(pubowner, 'USAGE')
      THEN pg_try_advisory_xact_lock(hashtextextended(pubname::text COLLATE "default", 0)) END)",
                                          {temporary_prefix});
  for (const auto& name : abandoned.column()) connection.run("DROP PUBLICATION IF EXISTS " + quote(name));
}

}  // namespace logwake::postgres
