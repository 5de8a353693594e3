#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "connectors/iceberg/data/column_metrics.h"
#include "connectors/iceberg/format/manifest.h"
#include "connectors/iceberg/storage/storage.h"

namespace arrow::io {
class FileOutputStream;
}
namespace parquet::arrow {
class FileWriter;
}

namespace logwake::iceberg {

// One Parquet file, with field ids.
class ParquetWriter {
 public:
  // The `huge_columns` get no statistics and no dictionary, which would copy a value several times over.
  ParquetWriter(std::string location, const std::filesystem::path& scratch, const Fields& fields,
                const std::set<int>& huge_columns = {});
  ~ParquetWriter();

  void add_row_group(std::span<const Arrays> batches);
  std::int64_t bytes() const;

  // Makes the file durable, and returns its size, rows and metrics.
  DataFile finish(Storage& storage);

 private:
  std::string location_;
  std::filesystem::path staged_;
  ColumnMetricsBuilder metrics_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::io::FileOutputStream> output_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace logwake::iceberg
