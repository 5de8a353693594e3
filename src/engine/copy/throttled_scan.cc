#include "engine/copy/throttled_scan.h"

#include <algorithm>
#include <thread>

namespace logwake {

void Throttle::spend(std::size_t rows) {
  std::unique_lock lock{mutex_};
  const auto turn = std::max(paid_until_, Clock::now());
  paid_until_ =
      turn + std::chrono::microseconds{static_cast<std::int64_t>(rows) * 1'000'000 / rows_a_second_};
  lock.unlock();
  std::this_thread::sleep_until(turn);
}

void scan(Source& source, const Settings& settings, ReadRequest table, const Chunk& chunk,
          const Position& floor, const std::function<bool(const Piece&)>& take) {
  Throttle* throttle = settings.throttle.get();
  // The log waits for the workers, so one piece from each of them should take a quarter of a second.
  if (throttle != nullptr)
    table.piece_rows =
        static_cast<std::size_t>(std::max(throttle->rows_a_second() / settings.workers / 4, 1));
  source.as<TableScanner>().scan(table, chunk, floor, [&](const Piece& piece) {
    if (throttle != nullptr) throttle->spend(piece.rows.size());
    return take(piece);
  });
}

}  // namespace logwake
