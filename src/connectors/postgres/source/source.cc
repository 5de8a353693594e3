#include "connectors/postgres/source/source.h"

#include <fmt/format.h>

#include "connectors/kit/read_ahead.h"
#include "connectors/kit/sql_log_reader.h"
#include "connectors/postgres/source/check.h"
#include "connectors/postgres/source/continuity.h"
#include "connectors/postgres/source/copy.h"
#include "connectors/postgres/source/fetch.h"
#include "connectors/postgres/source/fingerprint.h"
#include "connectors/postgres/source/position.h"
#include "connectors/postgres/source/publication.h"
#include "connectors/postgres/source/publication_guard.h"
#include "connectors/postgres/source/slot.h"
#include "connectors/postgres/source/stream.h"
#include "model/source_extensions.h"

namespace logwake::postgres {
namespace {

constexpr std::size_t read_ahead_bytes = 12 << 20;

// The pipeline's replication slot and publication.
class PostgresSubscription final : public Subscription {
 public:
  PostgresSubscription(Server& server, const CaptureOptions& capture, std::string name,
                       TemporarySlot* temporary_slot, PublicationGuard& guard)
      : server_{server},
        capture_{capture},
        name_{std::move(name)},
        temporary_slot_{temporary_slot},
        guard_{guard},
        publication_{server, capture} {}

  void take_over() override {
    is_owner_ = true;
    guard_.note_polled(capture_);
    if (temporary_slot_ == nullptr) free_slot(*server_.lease(), name_);
    drop_abandoned_publications(*server_.lease());
  }

  // The publication comes first, as the slot has to find it in the catalog as that was at each change.
  void renew() override {
    const auto pooled = server_.lease();
    Connection& connection = temporary_slot_ != nullptr ? temporary_slot_->open(name_) : *pooled;
    drop_slot(connection, name_);
    drop_slot(connection, slot_for_paused(name_));
    publication_.create();
    create_slot(connection, name_, temporary_slot_ != nullptr);
  }

  bool add(const SourceTable& table) override { return publication_.add(table); }
  std::set<std::string> add_all(std::span<const SourceTable> tables) override {
    return publication_.add_all(tables);
  }
  void keep_only(const std::set<std::string>& table_ids) override {
    publication_.keep_only(table_ids);
    guard_.note_polled(capture_);
  }

  const std::string& name() const { return name_; }
  Retention retention() {
    const auto connection = server_.lease();
    const auto oldest =
        read_slot(*connection, slot_for_paused(name_)).or_else([&] { return read_slot(*connection, name_); });
    return oldest.value_or(SlotFacts{}).retention;
  }

  bool remove() override {
    drop_slot(*server_.lease(), slot_for_paused(name_));
    const bool had_slot = drop_slot(*server_.lease(), name_);
    return drop_publication(*server_.lease(), name_) || had_slot;
  }

  std::unique_ptr<RawLog> follow(WalPosition from) {
    require_continuity(from);
    // The pipeline may have been given the user's publication since it made its own.
    if (is_owner_ && !capture_.owns_publication) drop_publication(*server_.lease(), name_);
    release_.set(from.lsn);
    StreamOptions options{
        .slot = name_, .capture = capture_, .through_copy = !is_owner_ || temporary_slot_ != nullptr};
    return read_ahead(open_stream(server_, from, std::move(options), release_), read_ahead_bytes);
  }

  void release(Lsn lsn) {
    release_.set(lsn);
    if (temporary_slot_ != nullptr) temporary_slot_->release(std::min<Lsn>(lsn, kept_release_.kept));
  }

  // The log for paused tables has a slot of its own. If the pipeline's were held back, the server would
  // decode all of that log again at each connect. A temporary slot is read only through copies, and can serve
  // for both.
  void keep_log(std::optional<Lsn> oldest) {
    kept_release_.kept = oldest.value_or(std::numeric_limits<Lsn>::max());
    if (temporary_slot_ != nullptr) return;
    const auto connection = server_.lease();
    const auto slot = slot_for_paused(name_);
    if (oldest && read_slot(*connection, slot)) return;
    drop_slot(*connection, slot);
    if (oldest) copy_slot(*connection, name_, slot);
  }

  std::unique_ptr<RawLog> follow_kept(WalPosition from) {
    const bool is_temporary = temporary_slot_ != nullptr;
    const auto name = is_temporary ? name_ : slot_for_paused(name_);
    if (const auto slot = read_slot(*server_.lease(), name); !slot || slot->confirmed > from.lsn)
      throw Error{Remedy::resync, fmt::format("the slot {} was dropped or invalidated", name)};
    if (!is_temporary) free_slot(*server_.lease(), name);
    kept_release_.set(from.lsn);
    StreamOptions options{.slot = name, .capture = capture_, .through_copy = is_temporary};
    return read_ahead(open_stream(server_, from, std::move(options), kept_release_), read_ahead_bytes);
  }

  void release_kept(Lsn lsn) { kept_release_.set(lsn); }

 private:
  // A slot is told only of what is committed, so one that is further on is not as the pipeline left it.
  void require_continuity(WalPosition from) {
    const auto gap = [&](std::string_view cause) {
      return Error{Remedy::resync,
                   fmt::format("{}, so the log no longer continues from {}", cause, from.text())};
    };
    const auto slot = read_slot(*server_.lease(), name_);
    if (!slot) throw gap(fmt::format("the slot {} is gone or invalidated", name_));
    if (is_owner_ && slot->confirmed > from.lsn)
      throw gap(fmt::format("the slot {} was made anew or moved on", name_));
    const auto head = server_.head();
    if (head.timeline != from.timeline || head.lsn < from.lsn)
      throw gap("the source was restored or has failed over");
    publication_.require_intact();
    if (is_owner_ && temporary_slot_ == nullptr &&
        !continues_from(server_, name_, capture_.publication, slot->confirmed, from))
      throw gap("the source was restored and written to");
  }

  Server& server_;
  const CaptureOptions& capture_;
  std::string name_;
  TemporarySlot* temporary_slot_;
  PublicationGuard& guard_;
  Publication publication_;
  ReleasedLsn release_;
  ReleasedLsn kept_release_;
  bool is_owner_ = false;
};

class SlotReader final : public SqlLogReader {
 public:
  SlotReader(Source& source, Server& server, std::unique_ptr<RawLog> log, const Position& from,
             std::function<void(Lsn)> release)
      : SqlLogReader{source, std::move(log), from, std::bind_front(hides_changes, std::ref(server))},
        release_{std::move(release)} {}

  void release(const Position& position) override { release_(WalPosition::parse(position).lsn); }

 protected:
  bool sees(std::string_view view, std::uint32_t transaction) const override {
    return Snapshot{view}.sees(transaction);
  }

 private:
  std::function<void(Lsn)> release_;
};

class PostgresSource final : public Source,
                             public TableScanner,
                             public BulkDescriber,
                             public BulkPlanner,
                             public Subscribable,
                             public LogKeeper,
                             public KeyChecker,
                             public InstanceIdentity {
 public:
  PostgresSource(const SourceOptions& options, std::shared_ptr<TemporarySlot> temporary_slot,
                 std::shared_ptr<PublicationGuard> guard)
      : temporary_slot_{std::move(temporary_slot)},
        guard_{std::move(guard)},
        server_{options.login},
        options_{options} {}

  Diagnosis check() override {
    return check_source(server_, options_, subscription_ ? subscription_->name() : "");
  }

  Subscription& subscribe(const std::string& pipeline_id, const Selection& selection) override {
    options_.capture.selection = selection;
    const auto name = (temporary_slot_ ? temporary_prefix : "logwake_") + pipeline_id;
    if (options_.capture.owns_publication) options_.capture.publication = name;
    subscription_ = std::make_unique<PostgresSubscription>(server_, options_.capture, name,
                                                           temporary_slot_.get(), *guard_);
    return *subscription_;
  }

  std::string instance() override { return instance_of(*server_.lease()); }

  std::string identity() override {
    return server_.lease()
        ->query(R"(
      SELECT format('database %s of PostgreSQL system %s', oid, system_identifier)
      FROM pg_control_system(), pg_database WHERE datname = current_database())")
        .text();
  }

  std::vector<Discovered> discover() override {
    server_.require_same_money();
    return describe_tables(*server_.lease(), server_.types(), options_.capture, {}, &server_.hierarchies());
  }

  std::optional<Discovered> describe(const SourceTable& table) override {
    auto found = describe_all({&table, 1});
    return found.empty() ? std::nullopt : std::optional{std::move(found.begin()->second)};
  }

  std::map<std::string, Discovered> describe_all(std::span<const SourceTable> tables) override {
    const std::set ids{std::from_range, tables | std::views::transform(&SourceTable::id)};
    std::map<std::string, Discovered> by_id;
    for (auto& found :
         describe_tables(*server_.lease(), server_.types(), options_.capture, ids, &server_.hierarchies()))
      by_id.emplace(auto{found.table.id}, std::move(found));
    return by_id;
  }

  void require_key(const ReadRequest& table) override { postgres::require_key(server_, table); }

  Position head() override { return options_.capture.follows_log ? server_.head().text() : ""; }

  bool includes(std::string_view later, std::string_view earlier) const override {
    return WalPosition::parse(later) >= WalPosition::parse(earlier);
  }

  CopyPlan split(const ReadRequest& table, int workers) override {
    return std::move(split_all({&table, 1}, workers).at(table.table.id));
  }

  std::map<std::string, CopyPlan> split_all(std::span<const ReadRequest> tables, int workers) override {
    auto plans = split_tables(server_, tables, workers, options_.capture.follows_log);
    const Position start = head();
    for (const auto& table : tables) {
      plans.at(table.table.id).start.position = start;
      // From here on, the log shows every row that takes a key.
      if (std::ranges::contains(table.schema->key, origin_column_id) && !table.schema->enforces_key())
        require_key(table);
    }
    return plans;
  }

  // Any snapshot includes the floor, as the log hands over only what is visible.
  void scan(const ReadRequest& table, const Chunk& chunk, const Position& /*floor*/,
            const std::function<bool(const Piece&)>& take) override {
    scan_chunk(server_, table, chunk, [this] { return head(); }, take);
  }

  void fetch(const ReadRequest& table, std::span<const std::string_view> keys, std::string_view /*at*/,
             const std::function<void(const Batch&)>& take) override {
    fetch_rows(server_, table, keys, options_.capture.follows_log, take);
  }

  std::unique_ptr<LogReader> follow(const Position& from, const Selection& /*selection*/,
                                    ChangeDetail /*detail*/) override {
    return std::make_unique<SlotReader>(*this, server_, subscription_->follow(WalPosition::parse(from)), from,
                                        std::bind_front(&PostgresSubscription::release, subscription_.get()));
  }

  void keep_log(const std::optional<Position>& position) override {
    subscription_->keep_log(
        position.transform([](const Position& text) { return WalPosition::parse(text).lsn; }));
  }

  std::unique_ptr<LogReader> follow_kept(const Position& from) override {
    return std::make_unique<SlotReader>(
        *this, server_, subscription_->follow_kept(WalPosition::parse(from)), from,
        std::bind_front(&PostgresSubscription::release_kept, subscription_.get()));
  }

  Retention retention(const Position& /*position*/, std::chrono::milliseconds /*lag*/) override {
    return subscription_->retention();
  }

 private:
  std::shared_ptr<TemporarySlot> temporary_slot_;
  std::shared_ptr<PublicationGuard> guard_;
  Server server_;
  SourceOptions options_;
  std::unique_ptr<PostgresSubscription> subscription_;
};

}  // namespace

SourceFactory source_factory(const SourceOptions& options) {
  const auto temporary_slot = options.temporary ? std::make_shared<TemporarySlot>(options.login) : nullptr;
  const auto guard = std::make_shared<PublicationGuard>(options.login);
  return [options, temporary_slot, guard] {
    return std::make_unique<PostgresSource>(options, temporary_slot, guard);
  };
}

}  // namespace logwake::postgres
