#include "engine/polling/change_detector.h"

#include <ranges>

#include "engine/tables/phases.h"
#include "engine/verify/sides.h"
#include "rows/keys_and_digests.h"

namespace logwake {
namespace {

// A digest log is rewritten once most of its entries are outdated.
constexpr std::uint64_t spare_entries = 1000;
constexpr std::uint64_t entries_a_block = 20'000;

Polled& polled(Table& table) { return std::get<Attached>(table.phase).polled; }

// Fields that are left out do not count, so a change to one writes nothing.
std::uint64_t logged_digest(const TableMapping& mapping, const Change& change) {
  return stable_digest(change.after.value_or(""), mapping.options, mapping.key_paths);
}

// A table that leaves out its key has no deletes to write, so its digest log needs only a digest of each.
std::string logged_key(const TableMapping& mapping, std::string_view key) {
  return mapping.carries_key() ? std::string{key} : key_digest(key);
}

std::vector<std::string> keys_in_source(const Encoder& encoder, std::span<const std::string> digest_keys) {
  std::vector<std::string> keys;
  for (const auto& key : digest_keys) {
    if (auto found = encoder.source_key(key)) keys.push_back(std::move(*found));
  }
  return keys;
}

}  // namespace

void ChangeDetector::start_pass(Table& table) {
  Loaded& state = loaded(table);
  ++state.pass;
  state.swept.clear();
  if (!uses_log()) return;
  if (polled(table).digest_log_entries > (2 * cache_.count(table.number)) + spare_entries)
    rewrite_digest_log(table);
}

bool ChangeDetector::is_in_pass(const Table& table) const {
  return loaded_.contains(table.number) && loaded_.at(table.number).pass > 0;
}

void ChangeDetector::see_rows(Table& table, const Batch& rows) {
  const auto compiled = context_->compiled(table);
  const auto read = compiled->filter.matching(rows.as_copied({}));
  if (read.empty()) return;
  const TableMapping& mapping = table.mapping;
  const auto pass = loaded(table).pass;
  std::vector<Change> changed;
  const auto keep_if_changed = [&](std::string_view key, std::uint64_t digest, Change change) {
    const auto verdict = cache_.see_row(table.number, key, digest, pass);
    if (verdict == DigestCache::RowVerdict::none) return;
    change.op = verdict == DigestCache::RowVerdict::added ? Op::insert : Op::update;
    changed.push_back(change);
    if (uses_log()) digest_log(table).add(key, digest);
  };
  if (uses_log()) {
    for (const auto& change : read)
      keep_if_changed(logged_key(mapping, change.key), logged_digest(mapping, change), change);
  } else {
    compiled->encoder->digest_source(
        read, DigestDepth::rows,
        [&](const RowDigest& row, const Change& change) { keep_if_changed(row.key, row.digest, change); });
  }
  if (changed.empty()) return;
  Commit commit{*context_};
  commit.write(table, changed, ExpectedKeys::any_keys);
  submit(table, commit, changed.size());
}

bool ChangeDetector::sweep(Table& table) {
  const auto pass = loaded(table).pass;
  auto keys = cache_.unseen_keys(table.number, pass, loaded(table).swept);
  if (keys.empty()) return false;
  loaded(table).swept = keys.back();

  // A scan can miss a row that the source moves meanwhile.
  const TableSides sides = sides_of(*context_, table);
  const auto suspects = keys_in_source(sides.encoder(), keys);
  const auto fetch = [&](const std::function<void(const Batch&)>& take) {
    context_->source.fetch(table.read_request(), std::vector<std::string_view>{std::from_range, suspects}, {},
                           take);
  };
  bool any_found = false;
  fetch([&](const Batch& found) {
    any_found = any_found || found.size() > 0;
    see_rows(table, found);
  });
  if (!is_in_pass(table)) return true;

  std::erase_if(keys, [&](const auto& key) { return !cache_.remove_if_unseen(table.number, pass, key); });
  for (const auto& key : keys) {
    if (uses_log()) digest_log(table).add(key, std::nullopt);
  }
  Commit commit{*context_};
  if (!table.mapping.removes_rows()) {
    const auto gone = keys_in_source(sides.encoder(), keys);
    commit.remove(table, std::vector<std::string_view>{std::from_range, gone}, {});
  } else {
    commit.remove_digested(table, std::vector<std::string_view>{std::from_range, keys});
  }
  // Under a collation, removing the key "a" also removes an "A" that has taken its place.
  if (any_found && !table.mapping.only_appends()) {
    fetch([&](const Batch& found) {
      commit.write(table, sides.compiled->filter.matching(found.changes()), ExpectedKeys::any_keys);
      sides_of(*context_, table)
          .digest_source(found.changes(), DigestDepth::rows,
                         [&](const RowDigest& row, const Change& /*source*/) {
                           cache_.see_row(table.number, row.key, row.digest, pass);
                         });
    });
  }
  submit(table, commit, keys.size());
  return true;
}

void ChangeDetector::observe(Table& table, std::span<const Change> changes, Commit& commit) {
  forget(table);
  if (!uses_log()) return;
  for (const auto& change : changes)
    digest_log(table).add(logged_key(table.mapping, change.key),
                          change.after ? std::optional{logged_digest(table.mapping, change)} : std::nullopt);
  digest_log(table).flush(polled(table));
  commit.store(table);
}

void ChangeDetector::remove_obsolete() {
  for (auto& entries : digest_logs_ | std::views::values) entries.remove_obsolete();
}

void ChangeDetector::forget(const Table& table) {
  loaded_.erase(table.number);
  written_.insert(table.number);
}

void ChangeDetector::discard(const Table& table) {
  forget(table);
  digest_logs_.erase(table.number);
}

void ChangeDetector::detach(Table& table) {
  forget(table);
  cache_.clear(table.number);
  const bool had_digest_log = uses_log() && digest_log(table).abandon();
  if (table.detached() && !had_digest_log) return;
  Commit commit{*context_};
  if (!table.detached()) phases::detach(table, commit);
  commit.submit();
  if (had_digest_log) digest_log(table).remove_obsolete();
}

ChangeDetector::Loaded& ChangeDetector::loaded(Table& table) {
  if (const auto found = loaded_.find(table.number); found != loaded_.end()) return found->second;
  cache_.clear(table.number);
  if (uses_log()) {
    std::uint64_t entries = 0;
    bool has_excluded_keys = false;
    bool has_removals = false;
    digest_log(table).read(polled(table), [&](auto key, auto digest) {
      const auto noted = logged_key(table.mapping, key);
      has_excluded_keys = has_excluded_keys || noted != key;
      has_removals = has_removals || !digest;
      cache_.load(table.number, noted, digest, ++entries);
    });
    if (has_removals) cache_.finish_loading(table.number, 0);
    if (has_excluded_keys) rewrite_digest_log(table);
  } else {
    if (written_.contains(table.number) && flush(context_->sink)) written_.clear();
    const SinkRead read =
        read_digests(sides_of(*context_, table), nullptr, DigestDepth::rows, {}, [&](const RowDigest& row) {
          cache_.load(table.number, row.key, row.op == Op::copy ? std::optional{row.digest} : std::nullopt,
                      row.ordinal);
        });
    cache_.finish_loading(table.number, read.last_truncate);
  }
  return loaded_[table.number] = {.mapping = table.mapping};
}

void ChangeDetector::rewrite_digest_log(Table& table) {
  DigestLog& entries = digest_log(table);
  Polled& stored = polled(table);
  std::size_t rows = 0;
  stored = {.passed_at = stored.passed_at};
  cache_.for_each(table.number, [&](std::string_view key, std::uint64_t digest) {
    entries.add(key, digest);
    if (++rows % entries_a_block == 0) entries.flush(stored);
  });
  Commit commit{*context_};
  submit(table, commit, 0);
}

DigestLog& ChangeDetector::digest_log(const Table& table) {
  if (!digest_logs_.contains(table.number))
    digest_logs_.try_emplace(table.number, context_->sink.as<Workspace>().workspace(), table.number);
  return digest_logs_.at(table.number);
}

void ChangeDetector::submit(Table& table, Commit& commit, std::size_t changes) {
  if (uses_log()) digest_log(table).flush(polled(table));
  commit.store(table);
  commit.submit();
  if (uses_log()) digest_log(table).remove_obsolete();
  context_->metrics.add_changes(table.source.name, static_cast<std::int64_t>(changes));

  // A column's new type changes the digests of its values.
  const auto found = loaded_.find(table.number);
  if (found == loaded_.end()) return;
  const TableMapping before = std::exchange(found->second.mapping, table.mapping);
  if (!table.mapping.schema.extends(before.schema) ||
      table.mapping.identifying_columns() != before.identifying_columns())
    forget(table);
}

}  // namespace logwake
