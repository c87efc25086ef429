#include "sparse/append.hpp"

#include <cstring>
#include <set>

#include "common/parallel.hpp"

namespace matfac {
namespace {

constexpr Index kTileRows = 256;
constexpr Index kTaskEvents = 1 << 17;
constexpr int32_t kRun = 32;  // events that are copied at once

}  // namespace

void mark_stored_events(Csr<float> stored, Span<const double> stored_times, Csr<float> added,
                        Span<const double> added_times, Span<uint8_t> is_stored, int threads) {
  require(stored.rows == added.rows && stored_times.size == stored.nonzeros() &&
              added_times.size == added.nonzeros() && is_stored.size == added.nonzeros(),
          "shapes differ");
  parallel_tiles(added.rows, kTileRows, threads, [&](Index begin, Index end) {
    std::multiset<std::pair<double, float>> unmatched;
    for (Index row = begin; row < end; ++row) {
      int64_t old = stored.offsets[row];
      for (int64_t at = added.offsets[row]; at < added.offsets[row + 1]; ++at) {
        const int32_t item = added.columns[at];
        if (at == added.offsets[row] || item != added.columns[at - 1]) unmatched.clear();
        for (; old < stored.offsets[row + 1] && stored.columns[old] <= item; ++old) {
          if (stored.columns[old] == item) unmatched.emplace(stored_times[old], stored.values[old]);
        }
        const auto twin = unmatched.find({added_times[at], added.values[at]});
        is_stored[at] = twin != unmatched.end();
        if (is_stored[at]) unmatched.erase(twin);
      }
    }
  });
}

bool append_events(Csr<float> stored, Span<const double> stored_times, Csr<float> added,
                   Span<const double> added_times, CsrOutput<float> all, Span<double> times,
                   int threads) {
  require(stored.rows == added.rows && stored.rows == all.rows &&
              stored_times.size + added_times.size == times.size,
          "shapes differ");
  all.offsets[0] = 0;
  const auto cuts = balanced_cuts(stored.offsets, stored.rows, kTaskEvents, kRun);
  const auto interleave = [&, all](Index task) {
    const int64_t task_end = stored.offsets[cuts[task + 1]];
    int64_t old = stored.offsets[cuts[task]], at = added.offsets[cuts[task]], repeats = 0;
    const auto copy = [&](const Csr<float>& from, const double* from_times, int64_t first,
                          size_t count) {
      std::memcpy(all.columns + old + at, from.columns + first, count * sizeof(int32_t));
      std::memcpy(all.values + old + at, from.values + first, count * sizeof(float));
      if (times.size) std::memcpy(&times[old + at], from_times + first, count * sizeof(double));
    };
    // Copies stored events before `end` while their item is at most `item`. A whole run is
    // copied however few of it count, which spares a mispredicted branch; later copies
    // overwrite the rest.
    const auto copy_stored = [&](int64_t end, int32_t item) {
      while (old < end && old + kRun <= task_end) {
        copy(stored, stored_times.data, old, kRun);
        const auto left = static_cast<int32_t>(std::min<int64_t>(end - old, kRun));
        int32_t count = 0;
#pragma GCC unroll 1
        for (int32_t j = 0; j < kRun; ++j) count += (stored.columns[old + j] <= item) & (j < left);
        old += count;
        if (count < kRun) return;
      }
      for (; old < end && stored.columns[old] <= item; ++old) {
        copy(stored, stored_times.data, old, 1);
      }
    };
    for (Index row = cuts[task]; row < cuts[task + 1]; ++row) {
      for (; at < added.offsets[row + 1]; ++at) {
        const int32_t item = added.columns[at];
        copy_stored(stored.offsets[row + 1], item);
        repeats += old > stored.offsets[row] && stored.columns[old - 1] == item;
        repeats += at > added.offsets[row] && added.columns[at - 1] == item;
        copy(added, added_times.data, at, 1);
      }
      copy_stored(stored.offsets[row + 1], INT32_MAX);
      all.offsets[row + 1] = old + at;
    }
    return static_cast<double>(repeats);
  };
  return parallel_sum(cuts.size() - 1, threads, interleave) > 0;
}

void find_cells(Csr<float> matrix, Span<const int32_t> rows, Span<const int32_t> columns,
                Span<int64_t> positions, int threads) {
  require(rows.size == positions.size && columns.size == positions.size, "lengths differ");
  parallel_tiles(rows.size, 1 << 14, threads, [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) {
      require(0 <= rows[n] && rows[n] < matrix.rows, "a row is out of range");
      const int32_t* const last = matrix.columns + matrix.offsets[rows[n] + 1];
      const int32_t* const at = std::lower_bound(last - matrix.count(rows[n]), last, columns[n]);
      positions[n] = at < last && *at == columns[n] ? at - matrix.columns : -1;
    }
  });
}

}  // namespace matfac
