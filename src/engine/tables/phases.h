#pragma once

#include <optional>
#include <string_view>

#include "engine/commit.h"

// Every change of a table's phase. Each is stored in the commit that it is given.
//
//   Missing, Detached --await_copy--> Waiting --start_copy----> copying   --finish_piece---> live
//                     --go_live-----> live    --start_resync--> resyncing --finish_resync--> live
//                                             --go_live-------> live
//   copying, resyncing, live --await_copy--> Waiting
//   any --detach--> Detached          any --mark_missing--> Missing
//
// A pause goes with any phase:
//
//   --pause--> set aside --retry--> retrying --resume--> no longer paused
//                  ^-----------pause---'
namespace logwake::phases {

// Ends a waiting table's copy in the background, if it has one, so that it is planned anew. Nothing is
// stored.
void give_up_copy(Table& table);

void mark_missing(Table& table, Commit& commit);
void detach(Table& table, Commit& commit);

// For a table whose rows the log does not hold. Throws if the pipeline does not copy.
void await_copy(Table& table, Commit& commit);

// As `await_copy`, but never throws: for a new table's first rows, and for a copy that starts again.
void await_first_rows(Table& table, Commit& commit);

// Logs the reason and calls `await_copy`, unless the table is waiting already.
void await_resync(Table& table, std::string_view reason, Commit& commit);

void start_copy(Table& table, const CopyPlan& plan, Commit& commit);
void start_resync(Table& table, const CopyPlan& plan, Commit& commit);

// For a table that is whole as of `start`.
void go_live(Table& table, CopyStart start, Commit& commit, std::optional<Position> read_until = {});

// A piece is stored with its rows, and noted in the table once that has committed. So workers that copy other
// chunks of the table can commit meanwhile.
void store_piece(const Table& table, int chunk, const std::optional<Chunk>& rest, std::int64_t rows,
                 Commit& commit);
void finish_piece(Table& table, int chunk, const std::optional<Chunk>& rest, std::int64_t rows);

void finish_resync(Table& table, Commit& commit);

// `head` was taken after the last read of the table.
void note_read(Table& table, const Position& head, Commit& commit);

// Sets the table aside. Unless it is so already, it keeps the pipeline's position as its own.
const Pause& pause(Table& table, const Error& cause, Commit& commit);
void set_own_position(Table& table, std::optional<Position> position, Commit& commit);
void request_try(Table& table, Commit& commit);
void retry(Table& table, Commit& commit);
void resume(Table& table, Commit& commit);

}  // namespace logwake::phases
