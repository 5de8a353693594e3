#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "connectors/kit/row_builder.h"
#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/column_types.h"
#include "connectors/postgres/source/server.h"
#include "model/tuple.h"

namespace logwake::postgres {

// One read of a table or of a partition, in a transaction of its own. It finds the relation and its columns
// by their ids, under a lock that keeps them so. If another session has to wait for that lock, the read is
// ended.
class TableRead {
 public:
  // Reads all the table's rows, with those of its partitions or children. Given a relation's id as `part`, it
  // reads only the rows in that relation's own file.
  TableRead(Server& server, const ReadRequest& table, const std::optional<std::string>& part = {});
  TableRead(const TableRead&) = delete;
  TableRead& operator=(const TableRead&) = delete;

  // False if the relation has been dropped or detached. Then nothing else applies.
  bool exists() const { return !from_.empty(); }
  const std::string& from() const { return from_; }
  const std::string& file() const { return file_; }
  const std::string& snapshot() const { return snapshot_; }
  Connection& connection() { return *connection_; }

  struct SelectedColumn {
    std::string name;  // As SQL.
    SourceColumnType type;
    Kind wire_kind = postgres::wire_kind(type.column);
  };

  // Null if the column has been dropped, or its values are of another kind now.
  const SelectedColumn* find(int column) const;
  // A column has another type now, or a part of the key is gone.
  bool is_outdated() const { return outdated_; }

  // The expressions whose binary values `append` takes, one at a time from `next`.
  std::string select_list() const;
  // Flattened, so that no `Cell` has to be built between reading a value and writing it.
  [[gnu::flatten]] void append(RowBuilder& rows, auto next, std::uint32_t transaction = 0) {
    rows.decode(fields_, [&](ByteBuffer& out, const std::optional<SelectedColumn>& field) {
      if (!field) {
        tuple::put(out, tuple::Tag::unsent);
      } else if (const std::optional<std::string_view> value = next()) {
        tuple::append(out, decode_cell(*value, field->wire_kind, scratch_));
      } else {
        tuple::put(out, tuple::Tag::null);
      }
    });
    rows.append(transaction);
  }

  // The read's last statement, with what saves `end` a round trip.
  std::string ending_with(const std::string& statement) const;
  void end();

 private:
  // SQL calls that switch between the settings that a view is computed by and those that Logwake prints by.
  struct ViewSettings {
    std::string to_own;
    std::string to_roles;
    int count;

    // A value's text in Logwake's own settings, which hold only while it is printed.
    std::string text_of(const std::string& value) const;
  };

  // False if another relation has that name.
  bool begin(const RelationName& name, const std::string& relation_id, bool with_children);
  void find_columns(const Result& rows);
  void end_if_blocking(const std::stop_token& stop, int backend) const;

  Server& server_;
  const ReadRequest& table_;
  Pool<Connection>::Lease connection_;
  std::string from_;
  std::string file_;
  std::string snapshot_;
  std::optional<ViewSettings> view_settings_;  // Empty for a table.
  bool outdated_ = false;
  std::vector<std::optional<SelectedColumn>> fields_;  // One for each of the schema's columns.
  std::string scratch_;
  std::jthread watcher_;
};

// Runs statements that begin a transaction and set `brief_lock_wait`. If the table's lock is not to be had,
// this postpones the table.
void waiting_briefly(Connection& connection, const SourceTable& table,
                     const std::function<void()>& statements);

}  // namespace logwake::postgres
