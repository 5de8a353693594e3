#include "encoders/encoder.h"

#include <deque>
#include <ranges>

#include <fmt/format.h>

#include "encoders/encoding.h"
#include "encoders/json_lines/object_writer.h"
#include "formats/bson/json.h"
#include "formats/text.h"
#include "rows/documents/prune.h"

namespace logwake {
namespace {

// A source hands over the documents that share an `_id` side by side.
void require_own_ids(std::span<const Change> changes, const TableName& table) {
  for (const auto& [one, next] : changes | std::views::pairwise) {
    if (!one.after || !next.after || one.key == next.key) continue;
    const auto id = bson::Document{one.key}.first();
    if (id.bytes() != bson::Document{next.key}.first().bytes()) continue;
    throw Error{Remedy::intervene,
                fmt::format("two shards have a document with the _id {}, and {} can hold only one",
                            bson::exact_json(id), table.text()),
                "give one of them another _id, or leave it out with filter:, or start a pipeline with --mode "
                "changelog under another name and namespace"};
  }
}

// Exclusions that meet a field join `mapping.excluded`.
std::vector<Change> pruned(std::span<const Change> changes, TableMapping& mapping,
                           std::deque<bson::Builder>& storage) {
  const auto keep = [&](bson::Builder document) {
    return storage.emplace_back(std::move(document)).view().bytes();
  };
  const auto document = [&](auto bytes) {
    return keep(prune(bson::Document{bytes}, mapping.options, mapping.key_paths, mapping.excluded));
  };
  const auto patch = [&](auto bytes) { return keep(prune_patch(bson::Document{bytes}, mapping.options)); };
  std::vector<Change> kept{std::from_range, changes};
  for (auto& change : kept) {
    change.after = change.after.transform(document);
    change.before = change.before.transform(document);
    change.update_description = change.update_description.transform(patch);
  }
  return kept;
}

bool keeps_types(const TableMapping& mapping, const TableMapping& grown) {
  return mapping.identifying_columns() == grown.identifying_columns() &&
         std::ranges::all_of(mapping.fields, [&](const Field& field) {
           return field.seen == SeenTypes{} ||
                  mapping.schema.find(field.column)->type == grown.schema.find(field.column)->type;
         });
}

}  // namespace

EncodedRows Encoder::encode(std::span<const Change> changes, std::int64_t first_sequence,
                            ConvertFor purpose) const {
  TableMapping grown = mapping_;
  if (!changes.empty()) grown.used = changes.back().op != Op::truncate;
  const bool has_documents = !mapping_.source_schema;
  if (has_documents && !mapping_.keyless && !encoding_.holds_key_paths(mapping_.changelog))
    require_own_ids(changes, mapping_.schema.table);

  std::deque<bson::Builder> storage;
  auto encoded = has_documents && mapping_.options.leaves_out_fields()
                     ? write_rows(grown, pruned(changes, grown, storage), first_sequence, purpose)
                     : write_rows(grown, changes, first_sequence, purpose);
  if (grown != mapping_) encoded.grown = std::move(grown);
  return encoded;
}

void Encoder::digest_stored(const Rows& rows, DigestDepth depth, const DigestTaker& take) const {
  digest_rows(rows, depth, [&](RowDigest& row) {
    if (mapping_.keyless) row.key = fmt::format("{}{:016x}", RowDigest::foreign, row.digest);
    take(row);
  });
}

void Encoder::digest_source(std::span<const Change> rows, DigestDepth depth,
                            const std::function<void(const RowDigest&, const Change&)>& take) const {
  const auto encoded = encode(rows, 0, ConvertFor::compare);
  const TableMapping& grown = encoded.grown ? *encoded.grown : mapping_;
  // A document that would widen a column must not change how its neighbours are formatted.
  if (mapping_.used && rows.size() > 1 && !keeps_types(mapping_, grown)) {
    digest_source(rows.first(rows.size() / 2), depth, take);
    digest_source(rows.subspan(rows.size() / 2), depth, take);
    return;
  }
  const bool key_fits = mapping_.identifying_columns() == grown.identifying_columns();
  const auto wider = encoded.grown ? encoding_.encoder(grown) : nullptr;
  (wider ? *wider : *this)
      .digest_stored(encoded.rows, depth, [&, next = rows.begin()](RowDigest& row) mutable {
        const Change& change = *next++;
        if (!key_fits)
          row = {.key = fmt::format("{}{}", RowDigest::foreign, change.key), .digest = row.digest};
        take(row, change);
      });
}

std::string Encoder::describe_key(std::string_view key, std::string_view in_source) const {
  std::string json;
  if (!in_source.empty()) {
    ObjectWriter{mapping_, ObjectWriter::JsonUse::line}.key(json, in_source);
    return json;
  }
  constexpr std::size_t max_bytes = 200;
  Cell cell = key.substr(1);
  if (!key.starts_with(RowDigest::foreign)) cell = tuple::take_cell(key);
  const auto* bytes = std::get_if<std::string_view>(&cell);
  bson::append_json_string(json, text::prefix(text::cleaned(bytes == nullptr ? "" : *bytes), max_bytes));
  return json;
}

Rows KeyEncoder::from_digest_keys(std::span<const std::string_view> keys) const {
  const std::size_t width = mapping().id_columns().size();
  RowsBuilder rows;
  for (auto key : keys) {
    if (key.starts_with(RowDigest::foreign)) continue;
    for (std::size_t column = 0; column < width; ++column) rows.set(column, tuple::take_cell(key));
    rows.end_row();
  }
  return rows.finish();
}

}  // namespace logwake
