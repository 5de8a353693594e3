#include "shape/shape.h"

#include <deque>
#include <vector>

#include "shape/documents.h"
#include "shape/flatten.h"
#include "shape/lines.h"
#include "shape/messages/messages.h"
#include "shape/prune.h"
#include "shape/tuples/place.h"

namespace logwake {

Shaped shape(Layout& layout, std::span<const Change> changes, const Limits& limits,
             std::int64_t first_sequence, Purpose purpose) {
  if (!changes.empty()) layout.used = changes.back().op != Op::truncate;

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
