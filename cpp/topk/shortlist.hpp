// The best n items offered so far. A higher score wins, and between equal scores the lower code.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "common/views.hpp"

namespace matfac {

class Shortlist {
 public:
  void reset(Index n) { heap_.assign(n, {-std::numeric_limits<double>::infinity(), -1}); }

  // No lower score can enter.
  double worst() const { return heap_[0].score; }

  void offer(double score, int32_t item) {
    const Entry entry{score, item};
    if (!beats(entry, heap_[0])) return;
    const Index size = std::ssize(heap_);
    Index hole = 0;
    for (Index child = 1; child < size; hole = child, child = 2 * child + 1) {
      child += child + 1 < size && beats(heap_[child], heap_[child + 1]);
      if (!beats(entry, heap_[child])) break;
      heap_[hole] = heap_[child];
    }
    heap_[hole] = entry;
  }

  // Best first. Places that no item took get the code -1.
  void write(int32_t* items, double* scores) {
    std::sort(heap_.begin(), heap_.end(), [](Entry a, Entry b) { return beats(a, b); });
    for (const Entry& entry : heap_) *items++ = entry.item, *scores++ = entry.score;
  }

 private:
  struct Entry {
    double score;
    int32_t item;
  };

  static bool beats(Entry a, Entry b) {
    return (a.score > b.score) | ((a.score == b.score) & (a.item < b.item));
  }

  std::vector<Entry> heap_;  // the worst is first
};

}  // namespace matfac
