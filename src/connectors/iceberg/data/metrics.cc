#include "connectors/iceberg/data/metrics.h"

#include <cstring>

#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "connectors/iceberg/format/manifest.h"

namespace logwake::iceberg {
namespace {

constexpr std::size_t bound_characters = 16;

template <typename Number>
Number load(const std::string& bytes) {
  Number value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

Literal decoded(const std::string& bytes, parquet::Type::type physical, Kind kind) {
  const auto integer = [&](std::int64_t value) {
    return kind == Kind::decimal ? Literal{decimal_bytes(value)} : value;
  };
  switch (physical) {
    case parquet::Type::BOOLEAN: return (bytes.front() & 1) != 0;
    case parquet::Type::INT32: return integer(load<std::int32_t>(bytes));
    case parquet::Type::INT64: return integer(load<std::int64_t>(bytes));
    case parquet::Type::FLOAT: return double{load<float>(bytes)};
    case parquet::Type::DOUBLE: return load<double>(bytes);
    default: return bytes;
  }
}

void set_bounds(ColumnMetrics& metrics, const std::vector<Literal>& extremes, Kind kind) {
  const auto [least, greatest] =
      std::ranges::minmax(extremes, [&](const auto& a, const auto& b) { return precedes(a, b, kind); });
  const auto lower = serialized(least, kind);
  const auto upper = serialized(greatest, kind);
  // Readers match a delete file to its data by the whole path.
  const bool is_cut = (kind == Kind::text || kind == Kind::bytes) && metrics.id != file_path_id;
  metrics.lower = is_cut ? first_of(lower, bound_characters, kind) : lower;
  metrics.upper = is_cut ? short_upper_bound(upper, bound_characters, kind) : upper;
}

ColumnMetrics measure(const parquet::FileMetaData& footer, int column, const Field& field) {
  const bool is_list = field.type.kind == Kind::list;
  ColumnMetrics metrics{.id = is_list ? field.element_id : field.id};
  std::vector<Literal> extremes;
  std::int64_t nulls = 0;
  bool is_counted = !is_list;
  // Java orders UUIDs with a sign, and would pass over files by bounds that are right.
  bool is_bounded = !is_list && field.type.kind != Kind::uuid;
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const auto row_group = footer.RowGroup(group);
    const auto chunk = row_group->ColumnChunk(column);
    const auto statistics = chunk->statistics();
    metrics.bytes += chunk->total_compressed_size();
    is_counted = is_counted && statistics && statistics->HasNullCount();
    if (!is_counted) continue;
    nulls += statistics->null_count();
    if (statistics->HasMinMax()) {
      extremes.push_back(decoded(statistics->EncodeMin(), chunk->type(), field.type.kind));
      extremes.push_back(decoded(statistics->EncodeMax(), chunk->type(), field.type.kind));
    } else if (statistics->null_count() < row_group->num_rows()) {
      is_bounded = false;  // Parquet leaves out one that is long.
    }
  }
  if (!is_counted) return metrics;
  metrics.values = footer.num_rows();
  metrics.nulls = nulls;
  if (is_bounded && !extremes.empty()) set_bounds(metrics, extremes, field.type.kind);
  return metrics;
}

}  // namespace

std::string metrics_of(const parquet::FileMetaData& footer, const Fields& fields) {
  std::vector<ColumnMetrics> columns;
  for (int column = 0; const auto& field : fields) columns.push_back(measure(footer, column++, field));
  std::vector<std::int64_t> starts;
  for (int group = 0; group < footer.num_row_groups(); ++group)
    starts.push_back(footer.RowGroup(group)->file_offset());
  return pack_metrics(columns, starts);
}

}  // namespace logwake::iceberg
