// The best n items offered so far. A higher score wins, and between equal scores the lower code.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/views.hpp"

namespace matfac {

class Shortlist {
 public:
  void reset(Index n) {
    n_ = n;
    worst_ = {-INFINITY, -1};
    entries_.clear();
  }

  // No lower score can enter.
  double worst() const { return worst_.score; }

  // Entries gather unsorted and are halved now and then, which takes constant time for each.
  void offer(double score, int32_t item) {
    if (!beats({score, item}, worst_)) return;
    entries_.push_back({score, item});
    if (std::ssize(entries_) < 2 * n_) return;
    std::nth_element(entries_.begin(), entries_.begin() + n_ - 1, entries_.end(), beats);
    entries_.resize(n_);
    worst_ = entries_.back();
  }

  // Best first. Places that no item took get the code -1.
  void write(int32_t* items, double* scores) {
    std::sort(entries_.begin(), entries_.end(), beats);
    entries_.resize(n_, {-INFINITY, -1});
    for (const Entry& entry : entries_) *items++ = entry.item, *scores++ = entry.score;
  }

 private:
  struct Entry {
    double score;
    int32_t item;
  };

  static constexpr auto beats = [](Entry a, Entry b) {
    return a.score > b.score || (a.score == b.score && a.item < b.item);
  };

  Index n_ = 0;
  Entry worst_{};
  std::vector<Entry> entries_;
};

}  // namespace matfac
