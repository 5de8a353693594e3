#include "connectors/iceberg/catalog/metadata_change.h"

#include <algorithm>

#include <absl/random/random.h>

#include "base/clock.h"

namespace logwake::iceberg {
namespace {

using nlohmann::json;

constexpr int last_added = -1;

json ref_is_at(const Metadata& base, const std::string& name) {
  const json snapshot = base.refs.contains(name) ? json(base.refs.at(name).snapshot) : json{};
  return {{"type", "assert-ref-snapshot-id"}, {"ref", name}, {"snapshot-id", snapshot}};
}

}  // namespace

MetadataChange::MetadataChange(const Metadata& base) : base_{&base} {
  requirements_.push_back({{"type", "assert-table-uuid"}, {"uuid", base.uuid}});
  requirements_.push_back(ref_is_at(base, "main"));
}

MetadataChange MetadataChange::regardless_of_main(const Metadata& base) {
  MetadataChange change{base};
  change.requirements_.erase(1);
  return change;
}

void MetadataChange::set_properties(const EntryChanges& properties) {
  json set;
  json removed;
  for (const auto& [name, value] : properties) {
    if (value) set[name] = *value;
    if (!value && base_->properties.contains(name)) removed.push_back(name);
  }
  if (!set.empty()) updates_.push_back({{"action", "set-properties"}, {"updates", std::move(set)}});
  if (!removed.empty())
    updates_.push_back({{"action", "remove-properties"}, {"removals", std::move(removed)}});
}

void MetadataChange::set_layout(const TableLayout& layout) {
  const TableLayout& old = base_->layout;
  requirements_.push_back({{"type", "assert-current-schema-id"}, {"current-schema-id", base_->schema_id}});
  requirements_.push_back(
      {{"type", "assert-last-assigned-field-id"}, {"last-assigned-field-id", old.last_column_id}});
  requirements_.push_back({{"type", "assert-default-spec-id"}, {"default-spec-id", old.spec.id}});
  const auto is_gone = [&](int id) {
    return find(old.schema.fields, id) != nullptr && find(layout.schema.fields, id) == nullptr;
  };
  if (std::ranges::any_of(base_->sorted_by, is_gone)) {
    updates_.push_back(
        {{"action", "add-sort-order"}, {"sort-order", {{"order-id", 0}, {"fields", json::array()}}}});
    updates_.push_back({{"action", "set-default-sort-order"}, {"sort-order-id", 0}});
  }
  if (const int id = base_->id_for(layout.schema); id != base_->schema_id) {
    const bool is_new = !base_->schemas.contains(id);
    if (is_new) {
      updates_.push_back({{"action", "add-schema"},
                          {"schema", schema_json(layout.schema, id)},
                          {"last-column-id", layout.last_column_id}});
    }
    updates_.push_back({{"action", "set-current-schema"}, {"schema-id", is_new ? last_added : id}});
  }
  if (const int id = layout.spec.id; id != old.spec.id) {
    const bool is_new = !base_->specs.contains(id);
    if (is_new) updates_.push_back({{"action", "add-spec"}, {"spec", spec_json(layout.spec)}});
    updates_.push_back({{"action", "set-default-spec"}, {"spec-id", is_new ? last_added : id}});
  }
}

void MetadataChange::add_snapshot(const NewSnapshot& new_snapshot, const std::string& manifest_list,
                                  std::int64_t numbered_rows, const Entries& summary) {
  const auto parent_time = new_snapshot.parent ? base_->snapshots.at(*new_snapshot.parent).time : 0;
  json snapshot{{"snapshot-id", new_snapshot.id},
                {"sequence-number", new_snapshot.sequence},
                {"timestamp-ms", std::max(unix_milliseconds(), parent_time)},
                {"manifest-list", manifest_list},
                {"summary", summary},
                {"schema-id", new_snapshot.schema_id}};
  if (new_snapshot.parent) snapshot["parent-snapshot-id"] = *new_snapshot.parent;
  if (new_snapshot.format >= 3)
    snapshot.update({{"first-row-id", new_snapshot.first_row_id}, {"added-rows", numbered_rows}});
  updates_.push_back({{"action", "add-snapshot"}, {"snapshot", std::move(snapshot)}});
  json ref = json::parse(base_->main_settings);
  ref.update({{"action", "set-snapshot-ref"},
              {"ref-name", "main"},
              {"type", "branch"},
              {"snapshot-id", new_snapshot.id}});
  updates_.push_back(std::move(ref));
}

void MetadataChange::remove_snapshots(const std::vector<std::int64_t>& ids) {
  for (const auto& [name, ref] : base_->refs) {
    if (name != "main") requirements_.push_back(ref_is_at(*base_, name));
  }
  updates_.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", ids}});
}

NewSnapshot next_snapshot(const Metadata& base) {
  absl::BitGen random;
  const Snapshot* parent = base.current();
  return {.format = base.format,
          .id = absl::Uniform<std::int64_t>(random, 1, std::numeric_limits<std::int64_t>::max()),
          .parent = parent == nullptr ? std::nullopt : std::optional{parent->id},
          .sequence = base.last_sequence + 1,
          .first_row_id = base.next_row_id,
          .schema_id = base.schema_id};
}

}  // namespace logwake::iceberg
