#include <optional>
#include <utility>

#include "formats/bson/apply_update.h"
#include "model/read_later_columns.h"
#include "rows/after_images/after_images.h"

namespace logwake {
namespace {

std::optional<std::string> patched(std::string_view document, const Change& change) {
  const auto result = change.update_description ? bson::updated(bson::Document{document},
                                                                bson::Document{*change.update_description})
                                                : std::nullopt;
  return result ? std::optional<std::string>{result->view().bytes()} : std::nullopt;
}

class DocumentAfterImages final : public AfterImages {
 public:
  DocumentAfterImages(std::span<const Change> changes, const FetchedRows& fetched, const FetchedRows& earlier)
      : changes_{changes}, fetched_{fetched} {
    for (std::size_t index = 0; const auto& change : changes) {
      if (change.op == Op::truncate) truncated_at_ = index;
      if (change.lacks_after() || last_change_.contains(change.key)) last_change_[change.key] = index;
      ++index;
    }
    for (const auto& [key, last] : last_change_) {
      if (const auto entry = earlier.find(key); entry != earlier.end())
        states_[key] = {.bytes = std::string{entry->second.bytes}, .is_exact = entry->second.is_exact};
    }
  }

  Change complete_next(std::deque<std::string>& storage) override {
    const std::size_t index = next_++;
    Change change = changes_[index];
    if (change.op == Op::truncate) states_.clear();
    const auto last = last_change_.find(change.key);
    if (last == last_change_.end()) return change;
    const bool has_more = index < last->second;

    std::optional<State> state;
    if (auto node = states_.extract(change.key); node && change.op == Op::update)
      state = std::move(node.mapped());
    if (change.lacks_after()) complete(change, state, !has_more && index >= truncated_at_, storage);
    if (change.after && has_more)
      states_[change.key] = {.bytes = std::string{*change.after}, .is_exact = change.read_later.empty()};
    return change;
  }

 private:
  struct State {
    std::string bytes;
    bool is_exact = false;
  };

  // A changelog is folded by its last change to each key. So that one takes the fetched bytes wherever they
  // can be right, with the server's own order of fields.
  void complete(Change& change, const std::optional<State>& before, bool is_last,
                std::deque<std::string>& storage) const {
    const auto entry = fetched_.find(change.key);
    const FetchedRow* fetched = entry == fetched_.end() ? nullptr : &entry->second;
    const bool may_be_fetched = is_last && fetched != nullptr;
    if (may_be_fetched && fetched->is_exact) {
      change.after = fetched->bytes;
      return;
    }
    if (auto known = before && before->is_exact ? patched(before->bytes, change) : std::nullopt) {
      const bool is_fetched =
          may_be_fetched && bson::has_same_fields(bson::Document{*known}, bson::Document{fetched->bytes});
      change.after = is_fetched ? fetched->bytes : storage.emplace_back(std::move(*known));
      return;
    }
    if (fetched == nullptr) return;
    // What the descriptions so far have set is right, even on top of a document that was read later.
    auto guess = before && !is_last ? patched(before->bytes, change) : std::nullopt;
    if (!guess) guess = patched(fetched->bytes, change);
    change.after = guess ? storage.emplace_back(std::move(*guess)) : fetched->bytes;
    change.read_later = read_later::whole_document;
  }

  std::span<const Change> changes_;
  const FetchedRows& fetched_;
  absl::flat_hash_map<std::string_view, std::size_t> last_change_;  // Of each key that some change lacks.
  absl::flat_hash_map<std::string_view, State> states_;             // As of the change at hand.
  std::size_t truncated_at_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<AfterImages> document_after_images(std::span<const Change> changes,
                                                   const FetchedRows& fetched, const FetchedRows& earlier) {
  return std::make_unique<DocumentAfterImages>(changes, fetched, earlier);
}

std::vector<std::string_view> keys_needing_earlier(std::span<const Change> changes) {
  std::vector<std::string_view> keys;
  absl::flat_hash_map<std::string_view, bool> starts_with_patch;  // Until its second change.
  for (const auto& change : changes) {
    const bool is_patch = change.op == Op::update && !change.after && change.update_description;
    const auto [entry, is_first] = starts_with_patch.try_emplace(change.key, is_patch);
    if (!is_first && std::exchange(entry->second, false)) keys.push_back(change.key);
  }
  return keys;
}

}  // namespace logwake
