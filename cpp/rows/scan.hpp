// The inner loop of the row solver: one visit to the fixed rows y_j that a row's cells name.
#pragma once

#include "common/views.hpp"

namespace matfac {

inline constexpr Index kScanGroup = 4;   // cells visited together
inline constexpr Index kScanAhead = 16;  // the furthest that a scan prefetches

template <class T>
struct Scan {
  Dense<const T> fixed;
  const int32_t* columns;  // readable for kScanAhead entries past `count`
  const T* weights;
  Index count;  // a multiple of kScanGroup
};

// scores[j] = x·y_j and, unless `sum` is null, sum += Σ_j (pulls[j] - weights[j] scores[j]) y_j.
// Null `pulls` are zeros.
template <class T>
void scan_cells(const Scan<T>& cells, const T* x, const T* pulls, T* scores, T* sum);

}  // namespace matfac
