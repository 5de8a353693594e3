#include "connectors/files/sink/sink.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/byte_buffer.h"
#include "base/clock.h"
#include "base/log.h"
#include "connectors/files/sink/store.h"
#include "connectors/files/sink/table_folder.h"
#include "connectors/kit/check_each.h"
#include "connectors/kit/ownership_errors.h"
#include "model/message.h"

namespace logwake::files {
namespace {

namespace fs = std::filesystem;

// A transaction that has buffered more than this locks the files and writes, ahead of its commit.
constexpr std::size_t max_buffered_bytes = 8 << 20;
constexpr int max_open_files = 64;

std::string key_of(const TableName& table) { return table.space + "/" + table.name; }

std::string folder_of(const CommitRecord& record, const TableName& table) {
  const auto found = record.folders.find(key_of(table));
  return found == record.folders.end() ? table.text() : found->second;
}

struct SharedState {
  fs::path root;
  Store store;
  Rolling rolling;
  std::mutex write_mutex;
  CommitRecord record;    // Without its entries, and ahead of the stored one by the open transaction.
  bool in_doubt = false;  // A transaction wrote and did not commit, so no other may write.

  std::set<std::string> unrecovered;  // Folders that had a fault then, and may not be written.

  void recover_folder(const std::string& name) {
    CommittedEnd tail = record.tails.at(name);
    folder(name).recover(tail);
    record.tails[name] = tail;
    unrecovered.erase(name);
  }

  TableFolder folder(const std::string& name) const { return {root / name, store}; }

  // Two tables can come to one folder: by dots in their names, or on a file system that ignores case.
  std::string choose_folder(const CommitRecord& known, const TableName& table) const {
    if (known.folders.contains(key_of(table))) return folder_of(known, table);
    const auto is_taken = [&](const std::string& name) {
      const auto is_alias = [&](const std::string& other) {
        return other != name && store.is_same_folder(other, name);
      };
      return store.owner_of(name) && (std::ranges::contains(known.folders | std::views::values, name) ||
                                      std::ranges::any_of(known.tails | std::views::keys, is_alias));
    };
    auto name = table.text();
    for (int number = 2; is_taken(name); ++number) name = fmt::format("{}~{}", table.text(), number);
    return name;
  }

  std::optional<Error> reason_not_to_claim(const std::string& name, bool adopt) const {
    const auto owner = store.owner_of(name);
    const auto path = (root / name).string();
    if (owner && owner != store.pipeline()) return owned_elsewhere(path, *owner, "write elsewhere");
    bool is_known = false;
    if (owner) store.read([&](const CommitRecord& stored) { is_known = stored.tails.contains(name); });
    if (is_known) return std::nullopt;
    for (const auto& file : list_folder(path)) {
      if (file.extension() != ".jsonl" || std::ranges::all_of(file.stem().string(), absl::ascii_isdigit))
        continue;
      return Error{Remedy::intervene, path + " holds files that Logwake did not put there",
                   "move them away, or write elsewhere"};
    }
    if (adopt || folder(name).last_filled() == 0) return std::nullopt;
    return not_adopted(path, "files", name, "move them away, or write elsewhere", "go on after them");
  }
};

class FileTransaction final : public Transaction, public TableClaimer {
 public:
  explicit FileTransaction(SharedState& files) : shared_{files} {}

  std::optional<std::vector<Column>> claim(const SinkSchema& schema, bool may_adopt,
                                           std::span<const Column> /*known*/) override {
    lock_for_writing();
    const TableName& table = schema.table;
    const auto name = shared_.choose_folder(shared_.record, table);
    const TableFolder folder = shared_.folder(name);
    const bool adopts = may_adopt && folder.last_filled() > 0;
    if (const auto problem = shared_.reason_not_to_claim(name, adopts)) throw Error{*problem};
    if (shared_.unrecovered.contains(name)) shared_.recover_folder(name);
    shared_.store.own(name);
    if (shared_.store.owner_of(name) != shared_.store.pipeline()) throw just_taken(name);
    if (name != table.text())
      log::warn(fmt::format("{} is written to {}, as another table has its folder", table.text(), name));
    shared_.record.folders[key_of(table)] = name;
    CommittedEnd& tail = shared_.record.tails[name] = {.number = folder.last_filled() + 1};
    if (const auto present = folder.numbers(); !present.empty())
      tail.number = std::max(tail.number, present.back());
    folder.open(tail);
    return adopts ? std::optional{std::vector<Column>{}} : std::nullopt;
  }

  void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys /*expect*/) override {
    Buffer* buffer = nullptr;
    for (MessageReader reader{schema, rows}; reader.next();) {
      const Message& message = reader.message();
      if (buffer == nullptr) buffer = &buffers_[schema.table];
      buffer->text += message.value;
      buffer->text += '\n';
      ++buffer->lines;
      buffered_bytes_ += message.value.size();
      if (buffered_bytes_ <= max_buffered_bytes) continue;
      write_buffers();
      buffer = nullptr;
    }
  }

  void commit(const EntryChanges& progress) override {
    write_buffers();
    auto& record = shared_.record;
    shared_.store.commit(record, progress);
    for (const auto& [key, value] : progress) {
      if (key.starts_with(request_prefix)) shared_.store.remove_request(key);
    }
    for (auto& [name, tail] : record.tails) {
      if (!tail.lost && is_due_to_roll(tail) && !shared_.unrecovered.contains(name)) roll(name, tail);
    }
    shared_.in_doubt = false;
    write_lock_.unlock();
  }

 private:
  struct Buffer {
    ByteBuffer text;
    std::int64_t lines = 0;
  };

  void lock_for_writing() {
    if (write_lock_.owns_lock()) return;
    write_lock_ = std::unique_lock{shared_.write_mutex};
    if (std::exchange(shared_.in_doubt, true))
      throw Error{Remedy::retry, "another write to the files failed"};
  }

  // Stores a file's number before the file gets its first line, so that recovery knows to cut it back.
  void record_if_new(const auto& tables) {
    RecordChanges changes;
    for (const auto& table : tables) {
      const auto name = folder_of(shared_.record, table);
      const CommittedEnd& tail = shared_.record.tails[name];
      if (tail.bytes > 0) continue;
      changes.tails[name] = tail;
      changes.folders[key_of(table)] = name;
    }
    if (!changes.tails.empty()) shared_.store.commit(changes);
  }

  void write_buffers() {
    lock_for_writing();
    for (const auto group : buffers_ | std::views::keys | std::views::chunk(max_open_files)) {
      std::vector<File> opened;
      for (const auto& table : group) {
        const auto name = folder_of(shared_.record, table);
        for_table(table, [&] {
          shared_.folder(name).require_no_loss(shared_.record.tails[name]);
          opened.push_back(shared_.folder(name).open(shared_.record.tails[name]));
        });
      }
      record_if_new(group);
      for (const auto& [table, file] : std::views::zip(group, opened))
        for_table(table, [&] {
          append(buffers_.at(table), file, shared_.record.tails[folder_of(shared_.record, table)]);
        });
    }
    buffers_.clear();
    buffered_bytes_ = 0;
  }

  static void append(const Buffer& buffer, const File& file, CommittedEnd& tail) {
    file.write(tail.bytes, buffer.text.view());
    file.sync();
    if (tail.bytes == 0) tail.since = unix_milliseconds();
    tail.bytes += buffer.text.size();
    tail.lines += buffer.lines;
  }

  // The commit is made, so a fault is left for the table's next write to meet.
  void roll(const std::string& name, CommittedEnd& tail) const {
    try {
      shared_.folder(name).require_no_loss(tail);
      shared_.folder(name).roll(tail);
    } catch (const Error& error) {
      if (error.remedy() == Remedy::retry) throw;
      log::warn(error);
    }
  }

  bool is_due_to_roll(const CommittedEnd& tail) const {
    const auto [bytes, interval] = shared_.rolling;
    const bool is_old = interval.count() > 0 && unix_milliseconds() - tail.since >= interval.count();
    return tail.bytes > 0 && (is_old || (bytes > 0 && tail.bytes >= bytes));
  }

  SharedState& shared_;
  std::unique_lock<std::mutex> write_lock_;
  std::map<TableName, Buffer> buffers_;
  std::size_t buffered_bytes_ = 0;
};

class FileSink final : public Sink, public StoredTables, public Workspace {
 public:
  FileSink(const fs::path& root, const std::string& pipeline, Rolling rolling,
           std::shared_ptr<const Encoding> encoding)
      : Sink{std::move(encoding)}, shared_{.root = root, .store = {root, pipeline}, .rolling = rolling} {}

  std::vector<Error> check(std::span<const TargetTable> targets) override {
    std::vector<Error> problems;
    std::error_code ignored;
    fs::path nearest = fs::absolute(shared_.root);
    while (!fs::exists(nearest, ignored) && nearest.has_relative_path()) nearest = nearest.parent_path();
    if (access(nearest.c_str(), W_OK | X_OK) != 0) problems.push_back(file_error("write in", nearest));
    CommitRecord record;
    if (!targets.empty()) shared_.store.read([&](const CommitRecord& stored) { record = stored; });
    problems.append_range(check_each(targets, [&](const TargetTable& target) {
      return std::vector{
          shared_.reason_not_to_claim(shared_.choose_folder(record, target.table), target.adopt)};
    }));
    return problems;
  }

  StoredProgress progress() override { return shared_.store.progress(); }

  StoredProgress recover(const PipelineClaim& claim) override {
    shared_.record = shared_.store.recover(claim);
    for (const auto& name : shared_.record.tails | std::views::keys) {
      try {
        shared_.recover_folder(name);
      } catch (const Error& error) {
        if (error.remedy() != Remedy::intervene) throw;
        shared_.unrecovered.insert(name);  // `inspect` meets the fault again.
      }
    }
    // The loss is stored now, as `resume_after_loss` leaves no trace of it in the files.
    if (std::ranges::any_of(shared_.record.tails | std::views::values, &CommittedEnd::lost))
      shared_.store.commit(shared_.record, {});
    return {.owner = claim.process, .running = true, .entries = std::move(shared_.record.entries)};
  }

  std::unique_ptr<Transaction> begin() override { return std::make_unique<FileTransaction>(shared_); }

  fs::path workspace() override { return shared_.store.workspace(); }

  // Files that are gone have been read, so a table is never missing.
  SinkTableState inspect(const TableName& table) override {
    auto& record = shared_.record;
    const auto tail = record.tails.find(folder_of(record, table));
    if (tail == record.tails.end()) return SinkTableState::filled;
    record.folders.try_emplace(key_of(table), tail->first);
    if (shared_.unrecovered.contains(tail->first)) shared_.recover_folder(tail->first);
    if (!tail->second.lost) return SinkTableState::filled;
    shared_.folder(tail->first).resume_after_loss(tail->second);
    return SinkTableState::rolled_back;
  }

  RowCount count(const TableName& table, std::span<const Column> /*columns*/) override {
    return {.rows = committed(table).tail.lines};
  }

  Page read(const SinkSchema& schema, const std::string& after, const Subset* /*subset*/) override {
    const auto [name, tail, position] = committed(schema.table);
    Page page = shared_.folder(name).read(tail, after);
    page.position_entry = position;
    return page;
  }

  void request(const std::string& key, const std::string& value) override {
    shared_.store.request(key, value);
  }
  Entries next_request() override { return shared_.store.next_request(); }
  bool forget() override {
    try {
      // Cut the files back now, as nothing will know their committed lengths afterwards.
      if (const auto owner = progress().owner; !owner.empty())
        recover({.process = owner, .predecessor = owner});
      for (const auto& name : auto{shared_.unrecovered}) shared_.recover_folder(name);
    } catch (const Error& error) {
      log::warn(fmt::format("the newest files may end in lines that were not committed: {}", error.what()));
    }
    return shared_.store.forget();
  }

 private:
  struct CommittedTable {
    std::string folder;
    CommittedEnd tail;
    std::string position_entry;
  };

  CommittedTable committed(const TableName& table) const {
    CommittedTable found;
    shared_.store.read([&](const CommitRecord& record) {
      found.folder = folder_of(record, table);
      if (record.tails.contains(found.folder)) found.tail = record.tails.at(found.folder);
      if (record.entries.contains(position_entry)) found.position_entry = record.entries.at(position_entry);
    });
    return found;
  }

  SharedState shared_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(const fs::path& root, const std::string& pipeline, Rolling rolling,
                                std::shared_ptr<const Encoding> encoding) {
  return std::make_unique<FileSink>(root, pipeline, rolling, std::move(encoding));
}

}  // namespace logwake::files
