#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

// Avro's container files, with each record as a JSON value. The only unions are those with null.
namespace logwake::iceberg::avro {

class Writer {
 public:
  explicit Writer(const nlohmann::json& schema) : schema_{&schema} {}

  // A member that is left out is null.
  void add(const nlohmann::json& record);
  std::string finish(std::map<std::string, std::string> metadata) const;

 private:
  const nlohmann::json* schema_;
  std::string block_;
  std::int64_t records_ = 0;
};

// Iceberg knows a field by its id. A member gets the name that its id has in `schema`, or else that id.
// Nulls are left out. Throws std::exception if the bytes are no such file.
void read(std::string_view bytes, const nlohmann::json& schema,
          const std::function<void(nlohmann::json&)>& take);

}  // namespace logwake::iceberg::avro
