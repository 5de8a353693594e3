#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/source_column_type.h"

namespace logwake::postgres {

inline constexpr int usual_money_scale = 2;

// What the catalog says of types, each looked up once: only a composite's fields ever change.
class TypeCache {
 public:
  SourceColumnType resolve(Connection& connection, std::uint32_t type, std::int32_t modifier);

  // Takes a stamp of a composite's fields. If it is new or has changed, every type is asked anew.
  void note_fields(const std::string& type, const std::string& stamp);

  void set_money_scale(int scale) { money_scale_ = scale; }
  int money_scale() const { return money_scale_; }
  bool has_seen_money() const { return has_seen_money_; }

 private:
  SourceColumnType look_up(Connection& connection, const Result& row, std::uint32_t type,
                           std::int32_t modifier);
  SourceColumnType container_of(Connection& connection, TextFormat::Form form, std::uint32_t type);

  std::mutex mutex_;
  std::map<std::pair<std::uint32_t, std::int32_t>, SourceColumnType> known_;
  std::map<std::string, std::string> field_stamps_;
  std::uint64_t clearings_ = 0;
  std::atomic<int> money_scale_ = usual_money_scale;
  std::atomic<bool> has_seen_money_ = false;
};

}  // namespace logwake::postgres
