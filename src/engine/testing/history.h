#pragma once

#include <cstddef>
#include <map>
#include <random>
#include <string>
#include <variant>
#include <vector>

#include "core/source.h"

namespace logwake::testing {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_{seed} {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  std::size_t between(std::size_t least, std::size_t most) { return least + below(most - least + 1); }
  bool percent(std::size_t chance) { return below(100) < chance; }

 private:
  std::mt19937 engine_;
};

struct SourceRows {
  std::string name;
  std::map<std::string, std::string> documents;  // By key, both in BSON.
};

// By table id.
using Database = std::map<std::string, SourceRows>;

struct RowEvent {
  SourceTable table;
  Op op;
  std::string key;
  std::string document;
};

// The transaction at one position, and the database after it.
struct Moment {
  std::vector<std::variant<RowEvent, TableEvent>> events;
  Database database;
};

// A source database that remembers every state it has been in. A position is an index.
class History {
 public:
  std::size_t head() const { return moments_.size() - 1; }
  const Moment& at(std::size_t position) const { return moments_.at(position); }

  // Commits a random transaction. Keys and names are few, so that changes often meet.
  void write(Dice& dice);

 private:
  void change_row(Moment& moment, Dice& dice);
  void change_tables(Moment& moment, Dice& dice);

  std::vector<Moment> moments_{1};
  int last_id_ = 0;
  int last_value_ = 0;
};

inline constexpr auto space = "db";
inline constexpr auto unselected = "x";

}  // namespace logwake::testing
