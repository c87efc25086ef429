// Hands out blocks so that any two that share a band run in their given order.
#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

#include "sgd/engine.hpp"

namespace matfac::sgd {

// There is no barrier between strata: a block starts once its own two bands are free. Each worker
// prefers the same user bands in every pass, whose factors then stay in its caches.
class Scheduler {
 public:
  Scheduler(const Grid& grid, Span<const Block> blocks, int workers, bool lock_free)
      : blocks_(blocks),
        workers_(workers),
        next_of_user_band_(grid.user_band_starts.size - 1, kNone),
        next_of_item_band_(grid.item_bands(), kNone),
        successors_(blocks.size),
        lock_free_(lock_free) {
    for (Index n = blocks.size - 1; n >= 0; --n) {
      successors_[n] = {std::exchange(next_of_user_band_.at(blocks[n].user_band), n),
                        std::exchange(next_of_item_band_.at(blocks[n].item_band), n)};
    }
  }

  // Waits for a block that may run, and calls run(its index). Call it once for each block.
  template <class Run>
  void run_next(int worker, Run run) {
    const Index n = take(worker);
    try {
      run(n);
    } catch (...) {
      release(n);  // others may be waiting for it
      throw;
    }
    release(n);
  }

 private:
  static constexpr Index kNone = PTRDIFF_MAX;

  // The earliest block that may run, from the worker's own user bands if there is one.
  Index choose(int worker) const {
    const Index bands = std::ssize(next_of_user_band_);
    const Index own =
        earliest(ceil_div(worker * bands, workers_), ceil_div((worker + 1) * bands, workers_));
    return own != kNone ? own : earliest(0, bands);
  }

  Index earliest(Index first_band, Index end_band) const {
    Index found = kNone;
    for (Index band = first_band; band < end_band; ++band) {
      const Index n = next_of_user_band_[band];
      if (n < found && (lock_free_ || next_of_item_band_[blocks_[n].item_band] == n)) found = n;
    }
    return found;
  }

  Index take(int worker) {
    std::unique_lock lock(mutex_);
    Index n;
    changed_.wait(lock, [&] { return (n = choose(worker)) != kNone; });
    next_of_user_band_[blocks_[n].user_band] = kNone;
    return n;
  }

  void release(Index n) {
    {
      const std::lock_guard lock(mutex_);
      next_of_user_band_[blocks_[n].user_band] = successors_[n].first;
      next_of_item_band_[blocks_[n].item_band] = successors_[n].second;
    }
    changed_.notify_all();
  }

  Span<const Block> blocks_;
  int workers_;
  std::vector<Index> next_of_user_band_, next_of_item_band_;
  std::vector<std::pair<Index, Index>> successors_;  // in the user band, and in the item band
  bool lock_free_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace matfac::sgd
