// All threading. Work is cut into tasks by the data alone, so results do not depend on `threads`.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "common/views.hpp"

namespace matfac {

// Sets the check that the calling thread makes between tasks, about ten times a second. It cancels
// the job by throwing, so no task should take much longer than a tenth of a second.
void set_interrupt_check(void (*check)());

// The most threads that OpenMP's settings (OMP_NUM_THREADS, threadpoolctl) allow.
int thread_limit();

// Runs body(task, worker) for each task in [0, count), with 0 <= worker < threads. Tasks start in
// order and every started task runs, so one may wait for an earlier one. Denormal numbers count as
// zero inside. After an exception no more tasks start, and the first one is rethrown.
void run_tasks(Index count, int threads, const std::function<void(Index, int)>& body);

template <class Body>
void parallel_for(Index count, int threads, Body&& body) {
  run_tasks(count, threads, [&](Index task, int) { body(task); });
}

// body(task, scratch), where each worker's scratch comes from one call of make_scratch().
template <class MakeScratch, class Body>
void parallel_for(Index count, int threads, MakeScratch&& make_scratch, Body&& body) {
  struct alignas(64) Slot {
    std::optional<decltype(make_scratch())> scratch;
  };
  std::vector<Slot> slots(std::max(threads, 1));
  run_tasks(count, threads, [&](Index task, int worker) {
    auto& scratch = slots[worker].scratch;
    if (!scratch) scratch.emplace(make_scratch());
    body(task, *scratch);
  });
}

// body(begin, end) over [0, size) in tiles of a fixed length.
template <class Body>
void parallel_tiles(Index size, Index tile, int threads, Body&& body) {
  parallel_for(ceil_div(size, tile), threads,
               [&](Index task) { body(task * tile, std::min(size, (task + 1) * tile)); });
}

// The sum of term(task), added in task order.
template <class Term>
double parallel_sum(Index count, int threads, Term&& term) {
  std::vector<double> terms(count);
  parallel_for(count, threads, [&](Index task) { terms[task] = term(task); });
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

// Cuts sparse rows into runs [cuts[t], cuts[t + 1]) of about `work` each. A row costs its number
// of entries plus `row_cost`.
std::vector<Index> balanced_cuts(const int64_t* offsets, Index rows, Index work,
                                 Index row_cost = 1);

}  // namespace matfac
