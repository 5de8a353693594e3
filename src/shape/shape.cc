#include "shape/shape.h"

#include <deque>
#include <ranges>
#include <vector>

#include <fmt/format.h>

#include "formats/bson/json.h"
#include "shape/documents.h"
#include "shape/flatten.h"
#include "shape/lines.h"
#include "shape/messages/messages.h"
#include "shape/prune.h"
#include "shape/tuples/place.h"

namespace logwake {
namespace {

// A source hands over the documents that share an `_id` side by side.
void require_own_ids(std::span<const Change> changes, const TableName& table) {
  for (const auto& [one, next] : changes | std::views::pairwise) {
    if (!one.document || !next.document || one.key == next.key) continue;
    const auto id = bson::Document{one.key}.first();
    if (id.bytes() != bson::Document{next.key}.first().bytes()) continue;
    std::string json;
    append_json(json, id, bson::JsonStyle::exact);
    throw Error{Remedy::intervene,
                fmt::format("two shards have a document with the _id {}, and {} can hold only one", json,
                            table.text()),
                "give one of them another _id, or leave it out with filter:, or use --mode changelog"};
  }
}

}  // namespace

Shaped shape(Layout& layout, std::span<const Change> changes, const Limits& limits,
             std::int64_t first_sequence, Purpose purpose) {
  if (!changes.empty()) layout.used = changes.back().op != Op::truncate;
  if (layout.form.has_no_room_for_shard_key() && !layout.form.tuples && !layout.form.keyless)
    require_own_ids(changes, layout.schema.table);

  std::deque<bson::Builder> storage;
  std::vector<Change> pruned;
  if (layout.prunes() && !layout.form.tuples) {
    const auto keep = [&](bson::Builder document) {
      return storage.emplace_back(std::move(document)).view().bytes();
    };
    const auto document = [&](auto bytes) {
      return keep(prune(bson::Document{bytes}, layout.options, layout.shard_key, layout.excluded));
    };
    const auto patch = [&](auto bytes) { return keep(prune_patch(bson::Document{bytes}, layout.options)); };
    for (Change change : changes) {
      change.document = change.document.transform(document);
      change.before = change.before.transform(document);
      change.patch = change.patch.transform(patch);
      pruned.push_back(change);
    }
    changes = pruned;
  }
  if (layout.form.is_framed()) return {.rows = render_messages(layout, changes, limits.format)};
  if (layout.form.lines) return {.rows = render_lines(layout, changes)};
  if (layout.form.documents) return render_documents(layout, changes, first_sequence);
  if (layout.form.tuples) return place(layout, changes, limits, first_sequence);
  return flatten(layout, changes, limits, first_sequence, purpose);
}

}  // namespace logwake
