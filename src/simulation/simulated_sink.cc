#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "encoders/encoding_list.h"
#include "model/sink_extensions.h"
#include "simulation/world.h"

namespace logwake::testing {
namespace {

using Operation = std::function<void(SinkTables&)>;

std::vector<TextRow> as_text(std::span<const Column> columns, const Rows& rows) {
  std::vector<TextRow> texts(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Cell cell = rows.at(row, i);
      if (const auto* text = std::get_if<std::string_view>(&cell)) texts[row][columns[i].name] = *text;
      if (const auto* number = std::get_if<std::int64_t>(&cell))
        texts[row][columns[i].name] = std::to_string(*number);
    }
  }
  return texts;
}

std::string key_of(const SinkSchema& schema, const TextRow& row) {
  std::string key;
  for (const auto& column : schema.key()) key += fmt::format("{:>9} ", row.at(column.name));
  return key;
}

// False if it replaces a row.
bool put(SinkTable& table, const TextRow& row) {
  const auto key =
      table.schema.key().empty() ? fmt::format("{:>9}", ++table.appended) : key_of(table.schema, row);
  return table.rows.insert_or_assign(key, row).second;
}

TextRow altered(const TextRow& row, const SinkSchema& before, const SinkSchema& after) {
  TextRow result;
  for (const auto& column : after.columns) {
    const Column* old = before.find(column.id);
    if (old == nullptr && column.initial) result[column.name] = *column.initial;
    if (old != nullptr && row.contains(old->name) && widens(*old, column))
      result[column.name] = row.at(old->name);
  }
  return result;
}

SinkTable& table_with(SinkTables& tables, const SinkSchema& schema) {
  const auto found = tables.find(schema.table);
  if (found == tables.end() || found->second.schema != schema)
    throw Violation{"a write assumed other columns"};
  return found->second;
}

// What outlives one transaction.
struct Writer {
  int version = 0;
  std::vector<Operation> delayed;
  std::vector<Operation> buffered;
  EntryChanges buffered_progress;
};

bool land(World& world, int version, const std::vector<Operation>& operations, const EntryChanges& progress) {
  if (version != world.version && world.sabotage != Sabotage::no_fencing) return false;
  ++world.version;
  for (const auto& operation : operations) operation(world.tables);
  logwake::apply(progress, world.progress.entries);
  for (const auto& key : progress | std::views::keys) world.requests.erase(key);
  world.after_commit();
  return true;
}

void send_buffered(World& world, Writer& writer) {
  const auto operations = std::exchange(writer.buffered, {});
  const auto progress = std::exchange(writer.buffered_progress, {});
  const auto fault = world.faulty ? world.dice.below(100) : 100;
  if (fault < 2 && world.sabotage == Sabotage::progress_apart_from_data) {
    land(world, writer.version, {}, progress);
    throw Crash{};
  }
  if (fault < 2) {
    world.in_flight.emplace_back(
        [=, &world, version = writer.version] { land(world, version, operations, progress); });
    throw Error{Remedy::retry, "the commit is still on its way"};
  }
  if (!land(world, writer.version, operations, progress)) throw Error{Remedy::retry, "fenced"};
  if (fault < 4) throw Error{Remedy::retry, "the commit's reply was lost"};
  writer.version = world.version;
}

class SimulatedTransaction final : public Transaction,
                                   public TableClaimer,
                                   public RowRemover,
                                   public RowPatcher,
                                   public TableAlterer,
                                   public TableRenamer {
 public:
  SimulatedTransaction(World& world, Writer& writer) : world_{world}, writer_{writer} {}

  std::optional<std::vector<Column>> claim(const SinkSchema& schema, bool /*may_adopt*/,
                                           std::span<const Column> /*known*/) override {
    add(schema.table, [=](SinkTables& tables) {
      if (!tables.try_emplace(schema.table, schema).second) throw Violation{"a table was created twice"};
    });
    return std::nullopt;
  }

  void alter(const SinkSchema& before, const SinkSchema& after) override {
    add(after.table, [=](SinkTables& tables) {
      auto& table = table_with(tables, before);
      const auto rows = std::exchange(table, {.schema = after}).rows;
      for (const auto& row : rows | std::views::values) put(table, altered(row, before, after));
    });
  }

  bool rename(const TableName& from, const TableName& to) override {
    if (world_.holds_lines) return false;
    add(from, [=](SinkTables& tables) {
      auto table = tables.extract(from);
      if (table.empty()) throw Violation{"a rename found no table"};
      table.key() = table.mapped().schema.table = to;
      if (!tables.insert(std::move(table)).inserted) throw Violation{"a rename replaced a table"};
    });
    if (refusal_) throw Error{*refusal_};  // Later, that name would be no table's.
    return true;
  }

  void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys expect) override {
    const auto texts = as_text(schema.columns, rows);
    if (expect != ExpectedKeys::any_keys && world_.sabotage == Sabotage::log_not_held) {
      // Copied rows land only after the log has moved on, as if the two ran freely side by side.
      copied_.emplace_back([=](SinkTables& tables) {
        if (!tables.contains(schema.table) || tables.at(schema.table).schema != schema) return;
        for (const auto& row : texts) put(tables.at(schema.table), row);
      });
    }
    add(schema.table, [=](SinkTables& tables) {
      for (const auto& row : texts) {
        if (!put(table_with(tables, schema), row) && row.contains("_seq"))
          throw Violation{"a sequence number was used twice"};
      }
    });
  }

  void patch(const SinkSchema& schema, const Rows& rows) override {
    add(schema.table, [=, &world = world_, texts = as_text(schema.columns, rows)](SinkTables& tables) {
      auto& stored = table_with(tables, schema).rows;
      for (std::size_t index = 0; index < rows.size(); ++index) {
        const auto row = stored.find(key_of(schema, texts[index]));
        if (row == stored.end()) continue;
        ++world.patched_rows;
        for (std::string_view cells = rows[index]; const auto& column : schema.columns) {
          if (tuple::take(cells)) row->second.erase(column.name);
        }
        row->second.insert_range(texts[index]);
      }
    });
  }

  void remove(const SinkSchema& schema, const Rows& keys) override {
    if (world_.holds_lines) throw Violation{"a line was taken back"};
    const bool has_key = !schema.key().empty();
    add(schema.table,
        [=, texts = as_text(has_key ? schema.key() : schema.columns, keys)](SinkTables& tables) {
          auto& rows = table_with(tables, schema).rows;
          for (const auto& text : texts) {
            const auto row =
                has_key ? rows.find(key_of(schema, text))
                        : std::ranges::find(rows, text, [](const auto& entry) { return entry.second; });
            if (row != rows.end()) rows.erase(row);
          }
        });
  }

  void remove_all(const TableName& table, Readers /*readers*/) override {
    if (world_.holds_lines) throw Violation{"lines were taken back"};
    add(table, [=](SinkTables& tables) { tables.at(table).rows.clear(); });
  }

  void commit(const EntryChanges& progress) override {
    const auto lock = world_.enter();
    if (refusal_) throw Error{*refusal_};
    if (progress.contains("position")) operations_.append_range(std::exchange(writer_.delayed, {}));
    if (!progress.contains("position")) writer_.delayed.append_range(copied_);
    writer_.buffered.append_range(operations_);
    for (const auto& [key, value] : progress) writer_.buffered_progress[key] = value;
    if (!world_.gathers_commits) send_buffered(world_, writer_);
  }

 private:
  // A sink may refuse a write at once, or tell of that with a later one.
  void add(const TableName& table, Operation operation) {
    const auto lock = world_.enter();
    if (refusal_) throw Error{*refusal_};
    if (const auto obstacle = world_.obstacle_of(table)) {
      if (world_.dice.percent(50)) throw Error{*obstacle};
      refusal_ = obstacle->about(table);
    }
    operations_.push_back(std::move(operation));
  }

  World& world_;
  Writer& writer_;
  std::vector<Operation> operations_;
  std::vector<Operation> copied_;
  std::optional<Error> refusal_;
};

class SimulatedSink : public Sink, public StoredTables {
 public:
  explicit SimulatedSink(World& world)
      : Sink{world.holds_lines ? line_encoding({}) : table_encoding({})}, world_{world} {}

  std::vector<Error> check(std::span<const TargetTable> /*targets*/) override { return {}; }
  StoredProgress progress() override { return world_.progress; }

  StoredProgress recover(const PipelineClaim& claim) override {
    const auto lock = world_.enter();
    auto& owner = world_.progress.owner;
    if (!claim.may_take_from(owner)) throw Error{Remedy::stand_down, "taken over"};
    owner = claim.process;
    writer_.version = ++world_.version;
    world_.enter();  // The reply can be lost as well.
    return world_.progress;
  }

  std::unique_ptr<Transaction> begin() override {
    return std::make_unique<SimulatedTransaction>(world_, writer_);
  }

  SinkTableState inspect(const TableName& table) override {
    const auto lock = world_.enter();
    if (!writer_.buffered.empty() && writer_.version != world_.version) throw Error{Remedy::retry, "fenced"};
    SinkTables tables = world_.tables;
    for (const auto& operation : writer_.buffered) operation(tables);
    if (!tables.contains(table)) return SinkTableState::absent;
    return tables.at(table).rows.empty() ? SinkTableState::empty : SinkTableState::filled;
  }

  RowCount count(const TableName& /*table*/, std::span<const Column> /*columns*/) override { return {}; }

  void request(const std::string& key, const std::string& value) override { world_.requests[key] = value; }

  Entries next_request() override {
    const auto lock = world_.enter();
    for (const auto& entry : world_.requests) {
      if (!writer_.buffered_progress.contains(entry.first)) return {entry};
    }
    return {};
  }

  Page read(const SinkSchema& schema, const std::string& after, const Subset* /*subset*/) override {
    const auto lock = world_.enter();
    const auto table = world_.tables.find(schema.table);
    if (table == world_.tables.end() || !table->second.schema.extends(schema))
      throw Error{Remedy::retry, "the table has changed"};
    const auto& stored = table->second.rows;
    RowsBuilder rows;
    std::optional<std::string> last;
    for (const auto& [key, row] :
         std::ranges::subrange{stored.upper_bound(after), stored.end()} | std::views::take(3)) {
      for (std::size_t i = 0; i < schema.columns.size(); ++i) {
        if (!row.contains(schema.columns[i].name)) continue;
        const auto& text = row.at(schema.columns[i].name);
        rows.set(i, schema.columns[i].type.kind == Kind::text ? Cell{text} : Cell{std::stol(text)});
      }
      rows.end_row();
      last = key;
    }
    return {.rows = rows.finish(), .rest = last};
  }

  bool forget() override { return !std::exchange(world_.progress, {}).owner.empty(); }

 protected:
  void send() {
    const auto lock = world_.enter();
    if (!writer_.buffered.empty() || !writer_.buffered_progress.empty()) send_buffered(world_, writer_);
  }

 private:
  World& world_;
  Writer writer_;
};

class BufferingSink final : public SimulatedSink, public BufferedCommits {
 public:
  using SimulatedSink::SimulatedSink;

  bool flush() override {
    send();
    return true;
  }
  void finish(const std::stop_token& /*stop*/) override {}
};

}  // namespace

std::unique_ptr<Sink> simulated_sink(World& world) {
  return world.gathers_commits ? std::make_unique<BufferingSink>(world)
                               : std::make_unique<SimulatedSink>(world);
}

}  // namespace logwake::testing
