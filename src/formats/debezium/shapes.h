#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace logwake::debezium {

// A geometry, in the two parts that Debezium has of it.
struct Shape {
  std::string binary;        // Well-known binary.
  std::uint32_t system = 0;  // Its SRID.

  static std::optional<Shape> of_mysql(std::string_view stored);
  std::string for_mysql() const;

  // As PostgreSQL spells a point.
  static std::optional<Shape> of_point(std::string_view text);
  std::optional<std::string> point_text() const;

  // Empty unless it is a point.
  std::optional<std::pair<double, double>> coordinates() const;
};

}  // namespace logwake::debezium
