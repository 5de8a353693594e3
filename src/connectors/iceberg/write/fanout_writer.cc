#include "connectors/iceberg/write/fanout_writer.h"

#include <algorithm>
#include <ranges>

#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>

#include "connectors/iceberg/data/arrow_memory.h"

namespace logwake::iceberg {
namespace {

constexpr std::ptrdiff_t max_open_files = 64;

Arrays taken(const Arrays& rows, const std::vector<std::int64_t>& indexes) {
  if (std::ssize(indexes) == rows->num_rows()) return rows;
  arrow::Int64Builder builder{arrow_pool()};
  must(builder.AppendValues(indexes));
  arrow::compute::ExecContext context{arrow_pool()};
  const auto options = arrow::compute::TakeOptions::NoBoundsCheck();
  return must(arrow::compute::Take(rows, must(builder.Finish()), options, &context)).record_batch();
}

}  // namespace

void FanoutWriter::hold(const Arrays& rows) {
  const auto& [table, fields, spec, key] = *plan_;
  if (spec.fields.empty()) {
    add({}, rows);
    return;
  }
  std::vector<std::pair<const arrow::Array*, Kind>> sources;
  for (const auto& part : spec.fields) {
    const Field* field = find(fields, part.source);
    sources.emplace_back(rows->column(static_cast<int>(field - fields.data())).get(), field->type.kind);
  }
  std::map<Partition, std::vector<std::int64_t>> groups;
  Partition partition(sources.size());
  for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
    for (auto [value, part, source] : std::views::zip(partition, spec.fields, sources))
      value =
          source.first->IsNull(row) ? Literal{} : part.apply(literal_at(*source.first, row), source.second);
    groups[partition].push_back(row);
  }
  for (const auto& [each, indexes] : groups) add(each, taken(rows, indexes));
}

void FanoutWriter::add(const Partition& partition, const Arrays& rows) {
  auto& writer = writers_.try_emplace(partition, context_, *plan_, partition).first->second;
  if (!writer.suits(*rows)) close(writer);
  held_bytes_ -= writer.held_bytes();
  writer.add(rows);
  held_bytes_ += writer.held_bytes();
}

// The fullest writers go first, because they make the best row groups.
void FanoutWriter::make_room() {
  if (held_bytes_ <= budget_) return;
  std::vector<DataWriter*> writers;
  for (auto& writer : writers_ | std::views::values) writers.push_back(&writer);
  std::ranges::sort(writers, std::greater{}, &DataWriter::held_bytes);
  auto open = std::ranges::count_if(writers, &DataWriter::is_open);
  auto idlest = writers.rbegin();
  for (auto* writer : writers) {
    if (held_bytes_ <= budget_ / 2) break;
    if (!writer->is_open() && ++open > max_open_files) {
      idlest = std::find_if(idlest, writers.rend(), std::mem_fn(&DataWriter::is_open));
      if (idlest != writers.rend()) close(**idlest);
    }
    held_bytes_ -= writer->held_bytes();
    writer->write_row_group(writers.size() > 1);
    if (writer->is_full() || (open > max_open_files && idlest == writers.rend())) close(*writer);
  }
  std::erase_if(writers_,
                [](const auto& entry) { return !entry.second.is_open() && entry.second.held_bytes() == 0; });
}

void FanoutWriter::close(DataWriter& writer) {
  held_bytes_ -= writer.held_bytes();
  if (auto written = writer.finish()) written_.push_back(std::move(*written));
}

std::vector<WrittenFile> FanoutWriter::finish() {
  for (auto& writer : writers_ | std::views::values) close(writer);
  writers_.clear();
  return std::exchange(written_, {});
}

}  // namespace logwake::iceberg
