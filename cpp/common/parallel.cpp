#include "common/parallel.hpp"

#include <omp.h>

#include <atomic>
#include <chrono>
#include <exception>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif
#ifndef _WIN32
#include <pthread.h>
#endif

namespace matfac {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kCheckInterval = std::chrono::milliseconds(100);

void (*interrupt_check)() = nullptr;

void check_interrupt() {
  // Kept across calls, so that a long series of short jobs is checked too.
  thread_local Clock::time_point last_check = Clock::now();
  if (!interrupt_check || Clock::now() - last_check < kCheckInterval) return;
  last_check = Clock::now();
  interrupt_check();
}

// Decaying factors reach denormal values, which x86 computes many times slower.
class FlushDenormals {
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr unsigned kFlushAndTreatAsZero = 0x8040;
  const unsigned saved_ = _mm_getcsr();

 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushAndTreatAsZero); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
#endif
};

#ifndef _WIN32
// A forked child inherits the pool's records but not its threads, and would wait for them for ever.
[[maybe_unused]] const int fork_guard =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

int thread_limit() { return std::min(omp_get_max_threads(), omp_get_thread_limit()); }

void run_tasks(Index count, int threads, const std::function<void(Index, int)>& body) {
  std::atomic<Index> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&](int worker) {
    try {
      while (!failed.load(std::memory_order_relaxed)) {
        if (worker == 0) check_interrupt();
        const Index task = next.fetch_add(1, std::memory_order_relaxed);
        if (task >= count) return;
        [[maybe_unused]] const FlushDenormals flush;
        body(task, worker);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  const int team = static_cast<int>(std::min<Index>(threads, count));
  if (team > 1) {
#pragma omp parallel num_threads(team)
    work(omp_get_thread_num());
  } else {
    work(0);
  }
  if (failure) std::rethrow_exception(failure);
}

std::vector<Index> balanced_cuts(const int64_t* offsets, Index rows, Index work, Index row_cost) {
  std::vector<Index> cuts{0};
  for (Index row = 1; row <= rows; ++row) {
    const Index first = cuts.back();
    const Index cost = offsets[row] - offsets[first] + (row - first) * row_cost;
    if (cost >= work || row == rows) cuts.push_back(row);
  }
  return cuts;
}

}  // namespace matfac
