#include "engine/copy/piece_group.h"

#include "engine/pause/pauser.h"
#include "engine/tables/phases.h"

namespace logwake {
namespace {

constexpr std::size_t group_bytes = 4 << 20;

}  // namespace

bool PieceGroup::add(Table& table, int chunk, const Piece& piece) {
  if (parts_.empty() || parts_.back().table != &table) parts_.push_back({.table = &table, .chunk = chunk});
  parts_.back().pieces.push_back(piece.rows);
  parts_.back().rest = piece.rest;
  bytes_ += piece.rows.bytes();
  if (bytes_ >= group_bytes || parts_.size() >= context_->pauser->most_tables_together()) commit();
  return !has_failed_;
}

void PieceGroup::commit() {
  auto parts = std::exchange(parts_, {});
  bytes_ = 0;
  if (parts.empty()) return;
  const auto commit_all = [&] {
    commit_alone(*context_, [&](Commit& commit) {
      for (auto& part : parts) work_on(*part.table, [&] { write(part, commit); });
    });
  };
  Pauser& pauser = *context_->pauser;
  const Table& first = *parts.front().table;
  has_failed_ = !(parts.size() > 1 ? pauser.guard_together(context_->sink, commit_all)
                                   : pauser.guard(first.source, first.number, commit_all));
  if (has_failed_) return;
  for (const auto& part : parts) committed_(*part.table, part.chunk, part.rest, part.rows);
}

void PieceGroup::write(Part& part, Commit& commit) const {
  Table& table = *part.table;
  for (const auto& piece : std::exchange(part.pieces, {})) {
    const auto rows = context_->compiled(table)->filter.matching(piece.as_copied(context_->floor(table)));
    const auto encoded = encode(*context_, table, rows);
    if (encoded.grown) commit.set_mapping(table, *encoded.grown);
    commit.write(table, encoded, ExpectedKeys::copy);
    part.rows += static_cast<std::int64_t>(encoded.rows.size());
  }
  phases::store_piece(table, part.chunk, part.rest, part.rows, commit);
}

}  // namespace logwake
