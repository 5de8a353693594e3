#include <cerrno>
#include <cstdio>
#include <mutex>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/printable.h"
#include "base/random_id.h"
#include "connectors/files/connector.h"
#include "connectors/files/sink/commit_record.h"
#include "model/message.h"
#include "model/sink_extensions.h"

namespace logwake::files {
namespace {

namespace fs = std::filesystem;

// Keeps the progress in the state file, or else in memory. It outlives each attempt's sink.
class OutputStore {
 public:
  OutputStore(std::optional<fs::path> path, std::string pipeline)
      : path_{std::move(path)}, pipeline_{std::move(pipeline)} {}

  ~OutputStore() {
    std::error_code ignored;
    if (!path_) fs::remove_all(workspace_, ignored);
  }

  const fs::path& workspace() {
    if (workspace_.empty())
      workspace_ = path_ ? fs::absolute(*path_) += ".workspace"
                         : fs::temp_directory_path() / ("logwake-" + random_id());
    return workspace_;
  }

  const std::string& pipeline() const { return pipeline_; }
  const std::optional<fs::path>& path() const { return path_; }

  CommitRecord read() {
    const std::scoped_lock lock{mutex_};
    return path_ ? CommitRecord::load(*path_).value_or(CommitRecord{}) : record_;
  }

  void change(const std::function<void(CommitRecord&)>& edit) {
    const std::scoped_lock lock{mutex_};
    if (!path_) {
      edit(record_);
      return;
    }
    // Other commands change the file too. It is replaced each time, so the lock is on one beside it.
    const File guard{fs::path{* path_} += ".lock", O_RDONLY | O_CREAT};
    for (int tries = 0; !guard.lock(LOCK_EX | LOCK_NB); ++tries) {
      if (tries == 100)
        throw Error{Remedy::retry, path_->string() + " is locked by another process, which may be frozen"};
      std::this_thread::sleep_for(std::chrono::milliseconds{20});
    }
    auto record = CommitRecord::load(*path_).value_or(CommitRecord{});
    edit(record);
    record.save(*path_);
  }

 private:
  std::optional<fs::path> path_;
  std::string pipeline_;
  fs::path workspace_;
  std::mutex mutex_;
  CommitRecord record_;
};

Error reader_left() { return {Remedy::none, "standard output was closed"}; }

// A run that was killed in mid-line must not swallow the first line of the next, where both append to a file.
void end_torn_line() {
  constexpr auto output = "/proc/self/fd/1";
  std::error_code unreadable;
  if (!fs::is_regular_file(output, unreadable) || access(output, R_OK) != 0) return;
  const File file{output, O_RDONLY};
  if (file.size() > 0 && file.read(file.size() - 1, 1) != "\n") std::ignore = std::fputc('\n', stdout);
}

// One call writes whole lines, and the lock of `stdout` keeps workers apart.
void print_lines(std::string text) {
  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  if (is_terminal) text = terminal::escaped_json(text);
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw errno == EPIPE
      ? reader_left()
      : Error{Remedy::intervene, file_error("write to", "standard output").what(), "check where it leads"}
            .about_all_tables();
}

class OutputTransaction final : public Transaction {
 public:
  OutputTransaction(OutputStore& store, std::string process) : store_{store}, process_{std::move(process)} {}

  void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys /*expect*/) override {
    constexpr std::size_t printed_at_once = 1 << 20;
    std::string text;
    for (MessageReader reader{schema, rows}; reader.next();) {
      text.append(reader.message().value).push_back('\n');
      if (text.size() > printed_at_once) print_lines(std::exchange(text, {}));
    }
    print_lines(std::move(text));
  }

  void commit(const EntryChanges& progress) override {
    pollfd output{.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) > 0) throw reader_left();
    // Only a file can be made durable; anything else refuses.
    if (store_.path() && fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL && errno != EROFS)
      throw file_error("write to", "standard output");
    store_.change([&](CommitRecord& record) {
      if (record.owner != process_) throw taken_over(store_.pipeline());
      logwake::apply(progress, record.entries);
    });
  }

 private:
  OutputStore& store_;
  std::string process_;
};

class OutputSink final : public Sink, public Workspace {
 public:
  OutputSink(std::shared_ptr<OutputStore> store, std::shared_ptr<const Encoding> encoding)
      : Sink{std::move(encoding)}, store_{std::move(store)} {}

  std::vector<Error> check(std::span<const TargetTable> /*targets*/) override {
    const auto folder = fs::absolute(store_->path().value_or("state")).parent_path();
    if (store_->path() && access(folder.c_str(), W_OK) != 0) return {file_error("write in", folder)};
    return {};
  }

  StoredProgress progress() override {
    auto record = store_->read();
    std::erase_if(record.entries, [](const auto& entry) { return entry.first.starts_with(request_prefix); });
    return {.owner = record.owner, .entries = std::move(record.entries)};
  }

  StoredProgress recover(const PipelineClaim& claim) override {
    store_->change([&](CommitRecord& record) {
      if (!claim.may_take_from(record.owner)) throw taken_over(store_->pipeline());
      process_ = record.owner = claim.process;
    });
    end_torn_line();
    return progress();
  }

  std::unique_ptr<Transaction> begin() override {
    return std::make_unique<OutputTransaction>(*store_, process_);
  }

  fs::path workspace() override {
    make_folder(store_->workspace());
    fs::permissions(store_->workspace(), fs::perms::owner_all);
    return store_->workspace();
  }

  void request(const std::string& key, const std::string& value) override {
    store_->change([&](CommitRecord& record) { record.entries[key] = value; });
  }

  Entries next_request() override {
    const auto entries = store_->read().entries;
    const auto first = entries.lower_bound(std::string{request_prefix});
    return first != entries.end() && first->first.starts_with(request_prefix) ? Entries{*first} : Entries{};
  }

  bool forget() override {
    fs::remove_all(store_->workspace());
    return !store_->read().owner.empty() && fs::remove(store_->path().value_or(""));
  }

 private:
  std::shared_ptr<OutputStore> store_;
  std::string process_;
};

class OutputConnector final : public SinkConnector {
 public:
  OutputConnector() : SinkConnector{{}, {"- for standard output"}} {}

  bool accepts(const std::string& url) const override { return url == "-"; }

  void require_unused(const Config& config) const override {
    if (config.state_file)
      throw Error{Remedy::reconfigure, "--state is for standard output; other sinks store their own progress",
                  "remove it"};
  }

  SinkFactory open(Config& config) override {
    const auto encoding = config.format.encoding({}, false, config.settings.name, config.changelog);
    return [stores = std::make_shared<Stores>(), state = config.state_file, encoding](
               const std::string& pipeline, const TableName& topic) {
      const std::scoped_lock lock{stores->mutex};
      const auto own_state = state.transform(
          [&](const auto& path) { return topic.name.empty() ? path : path + "." + topic.text(); });
      auto& store = stores->by_topic[topic];
      if (!store) store = std::make_shared<OutputStore>(own_state, pipeline);
      return std::make_unique<OutputSink>(store, encoding);
    };
  }

 private:
  // Each topic has its own stored progress, which has to outlast its sinks.
  struct Stores {
    std::mutex mutex;
    std::map<TableName, std::shared_ptr<OutputStore>> by_topic;
  };
};

}  // namespace

std::unique_ptr<SinkConnector> output_connector() { return std::make_unique<OutputConnector>(); }

}  // namespace logwake::files
