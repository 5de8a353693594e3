#include "rows/documents/shard_key.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "formats/bson/json.h"
#include "formats/bson/key.h"
#include "formats/stable_hash.h"

namespace logwake {
namespace {

// A shard key of this length, with the longest `_id`, still fits an entry of PostgreSQL's index.
constexpr std::size_t max_shard_key_bytes = 500;

bool overlaps(std::string_view path, std::span<const std::string> shard_key) {
  return std::ranges::any_of(shard_key, [&](const auto& part) { return bson::paths_overlap(part, path); });
}

// A copy in which the path holds `value`, or is gone. Empty if the path leads through an array.
std::optional<bson::Builder> patched(bson::Document document, std::string_view path,
                                     const bson::Element* value) {
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(path, absl::MaxSplits('.', 1));
  bson::Builder result;
  const auto put = [&](bson::Document old) {
    if (parts.second.empty() && value != nullptr) result.add(parts.first, *value);
    if (parts.second.empty()) return true;
    const auto inner = patched(old, parts.second, value);
    if (inner) result.add(parts.first, *inner);
    return inner.has_value();
  };
  for (const auto& field : document) {
    if (field.name() != parts.first) {
      result.add(field.name(), field);
    } else if ((field.type() == BSON_TYPE_ARRAY && !parts.second.empty()) || !put(field.document())) {
      return std::nullopt;
    }
  }
  if (!document.find(parts.first)) put({});
  return result;
}

// As much of the document as its old key holds, with the update's description applied to it.
std::optional<bson::Builder> after_update(bson::Document old_key, bson::Document patch,
                                          std::span<const std::string> shard_key) {
  std::optional<bson::Builder> document{std::in_place};
  const auto set = [&](std::string_view path, const bson::Element* value) {
    if (document) document = patched(document->view(), path, value);
  };
  const auto concerns_key = [&](std::string_view path) {
    for (const auto& part : patch.child("disambiguatedPaths").child(path)) {
      if (part.string().contains('.')) return false;  // No shard key can name such a field.
    }
    return overlaps(path, shard_key);
  };
  if (patch.flag("tooLarge")) return std::nullopt;
  for (const auto& part : old_key) set(part.name(), &part);
  for (const auto& field : patch.child("updatedFields")) {
    if (concerns_key(field.name())) set(field.name(), &field);
  }
  for (const auto& path : patch.child("removedFields")) {
    if (concerns_key(path.string())) set(path.string(), nullptr);
  }
  for (const auto& array : patch.child("truncatedArrays")) {
    if (concerns_key(array.document().string("field"))) return std::nullopt;
  }
  return document;
}

}  // namespace

bool excludes_part_of(std::span<const std::string> shard_key, const ColumnOptions& options) {
  return std::ranges::any_of(options.exclude, [&](const auto& path) { return overlaps(path, shard_key); });
}

bool complete_keys(std::vector<Change>& changes, std::span<const std::string> shard_key, bool sees_moves,
                   std::deque<std::string>& storage) {
  bson::KeyBuilder keys;
  std::vector<Change> completed;
  for (Change change : changes) {
    const bson::Document logged{change.key};
    const bool has_document = sees_moves && change.op == Op::insert && change.after;
    change.key =
        storage.emplace_back(has_document ? keys.encode(bson::Document{change.after.value_or("")}, shard_key)
                                          : keys.encode_document_key(logged, shard_key));
    std::string_view now = change.key;
    if (sees_moves && change.op == Op::update && change.after) {
      now = keys.encode(bson::Document{*change.after}, shard_key);
    } else if (sees_moves && change.op == Op::update && change.update_description && !shard_key.empty()) {
      const auto document = after_update(logged, bson::Document{*change.update_description}, shard_key);
      if (!document) return false;
      now = keys.encode(document->view(), shard_key);
    }
    if (now != change.key) {
      Change leaving = change;
      leaving.op = Op::remove;
      leaving.after = leaving.update_description = std::nullopt;
      completed.push_back(leaving);
      change.op = Op::insert;
      change.key = storage.emplace_back(now);
      change.before = change.update_description = std::nullopt;
    }
    completed.push_back(change);
  }
  changes = std::move(completed);
  return true;
}

std::string shard_key_text(std::string_view key) {
  bson::Builder parts;
  for (const auto& part : bson::Document{key}) {
    if (part.name() != id_column) parts.add(part.name(), part);
  }
  const std::string json = bson::exact_json(parts.view());
  return json.size() <= max_shard_key_bytes ? json : sha256_hex(json);
}

std::string with_shard_key(std::string_view id_key, std::string_view text) {
  bson::Builder key{bson::Document{id_key}};
  if (const auto parts = bson::Builder::from_json(text)) key.add_all(parts->view());
  return std::string{bson::KeyBuilder{}.encode_all(key.view())};
}

}  // namespace logwake
