#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "connectors/postgres/source/pgoutput.h"
#include "connectors/postgres/source/position.h"
#include "connectors/postgres/source/source_type.h"
#include "core/source.h"

namespace logwake::postgres {

// What the catalog says now of the types that the log names.
struct Glossary {
  std::function<SourceType(std::uint32_t type, std::int32_t modifier)> type;
  std::function<bool(std::uint32_t enum_type, const std::string& label)> has_label;
};

// Turns messages into stretches of batches. No I/O.
//
// The server sends each transaction whole, after its commit, and in the order of the commits. So a position
// is always a commit's, and never a row's.
class Assembler {
 public:
  Assembler(WalPosition from, Glossary glossary)
      : reached_{from}, handed_over_{from.lsn}, glossary_{std::move(glossary)} {}

  void add(const pgoutput::Message& message);

  // The messages will start again from `reached`. Those that were added already are left out.
  void rewind() { to_skip_ = seen_; }

  Lsn reached() const { return reached_.lsn; }
  bool inside_transaction() const { return begin_.has_value(); }
  std::size_t bytes() const { return bytes_; }
  bool has_news() const { return bytes_ > 0 || reached_.lsn > handed_over_; }

  // Those with changes in the next stretch.
  const std::vector<std::uint32_t>& transactions() const { return transactions_; }
  Stretch finish();

 private:
  struct Enum {
    std::size_t column;
    std::uint32_t type;
    absl::flat_hash_set<std::string> labels;  // That have been looked up.
  };

  struct Table {
    SourceTable source;
    std::vector<Enum> enums;
    std::shared_ptr<const Heading> heading;
    std::optional<BatchBuilder> batch;
  };

  void on(const pgoutput::Keepalive& keepalive);
  void on(const pgoutput::Begin& begin);
  void on(const pgoutput::Commit& commit);
  void on(const pgoutput::Relation& relation);
  void on(const pgoutput::Row& row);
  void on(const pgoutput::Truncate& truncate);
  void on(const pgoutput::Aside& /*aside*/) {}

  bool is_new();
  Table& table(std::uint32_t id);
  std::string_view convert(pgoutput::Values values, const Table& table, bool only_key, std::string& tuple);
  bool has_lost_label(Table& table, pgoutput::Values values) const;
  void append(Table& table, Change change);
  void close_batch(Table& table, std::shared_ptr<const Heading> heading);

  WalPosition reached_;
  Lsn handed_over_;
  Glossary glossary_;
  absl::node_hash_map<std::uint32_t, Table> tables_;
  std::optional<std::uint32_t> just_described_;

  std::optional<pgoutput::Begin> begin_;
  std::string position_;
  std::uint64_t seen_ = 0;  // Changes of the open transaction.
  std::uint64_t to_skip_ = 0;

  Stretch stretch_;
  std::vector<Table*> with_batches_;
  std::vector<std::uint32_t> transactions_;
  std::size_t bytes_ = 0;
  std::string old_tuple_;
  std::string new_tuple_;
  std::string scratch_;
};

}  // namespace logwake::postgres
