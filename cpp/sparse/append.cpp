#include "sparse/append.hpp"

#include <set>

#include "common/parallel.hpp"

namespace matfac {
namespace {

constexpr Index kTileRows = 256;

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

void append_events(Csr<float> stored, Span<const double> stored_times, Csr<float> added,
                   Span<const double> added_times, CsrOutput<float> all, Span<double> times,
                   int threads) {
  require(stored.rows == added.rows && stored.rows == all.rows &&
              stored_times.size + added_times.size == times.size,
          "shapes differ");
  all.offsets[0] = 0;
  parallel_tiles(all.rows, kTileRows, threads, [&](Index begin, Index end) {
    int64_t old = stored.offsets[begin], at = added.offsets[begin];
    const auto copy_next = [&](const Csr<float>& from, Span<const double> from_times,
                               int64_t& next) {
      all.columns[old + at] = from.columns[next];
      all.values[old + at] = from.values[next];
      if (!times.empty()) times[old + at] = from_times[next];
      ++next;
    };
    for (Index row = begin; row < end; ++row) {
      const int64_t old_end = stored.offsets[row + 1];
      while (at < added.offsets[row + 1]) {
        while (old < old_end && stored.columns[old] <= added.columns[at]) {
          copy_next(stored, stored_times, old);
        }
        copy_next(added, added_times, at);
      }
      while (old < old_end) copy_next(stored, stored_times, old);
      all.offsets[row + 1] = old + at;
    }
  });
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
