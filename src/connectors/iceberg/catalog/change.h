#pragma once

#include <nlohmann/json.hpp>

#include "connectors/iceberg/format/manifest.h"

namespace logwake::iceberg {

// One commit to one table, in the REST catalog's terms. It holds only while `main` is where it was in `base`.
class Change {
 public:
  explicit Change(const Metadata& base);

  // For what is right whichever snapshot is the current one.
  static Change regardless_of_main(const Metadata& base);

  void set_properties(const Progress& properties);
  void set_shape(const Shape& shape);
  void add_snapshot(const Stamp& stamp, const std::string& manifest_list, std::int64_t numbered_rows,
                    const Entries& summary);
  void remove_snapshots(const std::vector<std::int64_t>& ids);

  const nlohmann::json& requirements() const { return requirements_; }
  const nlohmann::json& updates() const { return updates_; }

 private:
  const Metadata* base_;
  nlohmann::json requirements_ = nlohmann::json::array();
  nlohmann::json updates_ = nlohmann::json::array();
};

// For a snapshot that follows the current one.
Stamp next_stamp(const Metadata& base);

}  // namespace logwake::iceberg
