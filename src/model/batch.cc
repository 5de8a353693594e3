#include "model/batch.h"

#include <limits>

#include "base/clock.h"

namespace logwake {
namespace {

constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();

// A packed change is this, and then the bytes whose sizes it gives.
struct [[gnu::packed]] Header {
  std::int64_t time;
  std::uint32_t transaction;
  std::uint32_t key;
  std::uint32_t after;
  std::uint32_t position;  // `absent` if it equals that of the change before.
  std::uint32_t before;
  std::uint32_t update_description;
  std::uint32_t read_later;
  Op op = Op::copy;
  bool edits_json;
};

std::uint32_t size_of(std::optional<std::string_view> bytes) {
  return bytes ? static_cast<std::uint32_t>(bytes->size()) : absent;
}

// Each change is built in its place and member by member, as clearing or copying one costs as much again.
[[gnu::flatten]] std::vector<Change> unpack(const char* packed, std::size_t count, const auto& amend) {
  const auto take = [&](std::uint32_t size) {
    return std::string_view{std::exchange(packed, packed + size), size};
  };
  std::vector<Change> changes;
  changes.reserve(count);
  for (std::string_view position; count > 0; --count) {
    const Header& header = *reinterpret_cast<const Header*>(take(sizeof header).begin());
    Change& change =
        changes.emplace_back(header.op, false, header.edits_json, header.transaction, take(header.key),
                             std::nullopt, "", header.time, std::nullopt, std::nullopt, std::nullopt, "");
    if (header.after != absent) change.after.emplace(take(header.after));
    if (header.position != absent) position = take(header.position);
    change.position = position;
    if (header.before != absent) change.before.emplace(take(header.before));
    if (header.update_description != absent)
      change.update_description.emplace(take(header.update_description));
    change.read_later = take(header.read_later);
    amend(change);
  }
  return changes;
}

}  // namespace

Change Batch::front() const {
  return unpack(packed_->view().begin(), 1, [](Change&) {}).front();
}

std::vector<Change> Batch::changes() const {
  return unpack(packed_->view().begin(), size_, [](Change&) {});
}

std::vector<Change> Batch::as_copied(std::string_view floor) const {
  return unpack(packed_->view().begin(), size_, [floor, time = unix_milliseconds()](Change& change) {
    change.position = floor;
    change.transaction = 0;
    change.time = time;
  });
}

void BatchBuilder::append(const Change& change) {
  if (size_ == 0) packed_.reserve(expected_bytes_);
  const bool has_new_position = change.position != last_position_;
  new (packed_.extend(sizeof(Header)))
      Header{.time = change.time,
             .transaction = change.transaction,
             .key = size_of(change.key),
             .after = size_of(change.after),
             .position = has_new_position ? size_of(change.position) : absent,
             .before = size_of(change.before),
             .update_description = size_of(change.update_description),
             .read_later = size_of(change.read_later),
             .op = change.op,
             .edits_json = change.edits_json};
  packed_ += change.key;
  packed_ += change.after.value_or("");
  if (has_new_position) packed_ += last_position_ = change.position;
  packed_ += change.before.value_or("");
  packed_ += change.update_description.value_or("");
  packed_ += change.read_later;
  ++size_;
}

Batch BatchBuilder::finish(std::shared_ptr<const LoggedSchema> logged_schema) {
  expected_bytes_ = packed_.size() + (packed_.size() / 8);  // The next batch is likely to be as large.
  packed_.reserve(packed_.size());
  last_position_.clear();
  Batch batch;
  batch.table_ = table_;
  batch.logged_schema_ = std::move(logged_schema);
  batch.packed_ = std::make_shared<const ByteBuffer>(std::exchange(packed_, {}));
  batch.size_ = std::exchange(size_, 0);
  return batch;
}

}  // namespace logwake
