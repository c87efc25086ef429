#include "spectral/leaders.hpp"

#include <cmath>
#include <limits>
#include <vector>

namespace matfac {

template <class T>
void leading_rows(Dense<const T> matrix, Span<int64_t> rows) {
  require(rows.size == matrix.cols, "there must be one leading row for each column");
  constexpr T kNearly = 1 - 64 * std::numeric_limits<T>::epsilon();
  std::vector<T> peaks(matrix.cols);
  std::fill(rows.begin(), rows.end(), 0);
  // Upwards, the last entry that comes near the peak so far is the first near the final one.
  for (Index i = matrix.rows; i--;) {
    const T* row = matrix.row(i);
#pragma omp simd
    for (Index j = 0; j < matrix.cols; ++j) {
      const T size = std::abs(row[j]), peak = peaks[j];
      if (size >= kNearly * peak) rows[j] = i, peaks[j] = size > peak ? size : peak;
    }
  }
}

template void leading_rows(Dense<const float>, Span<int64_t>);
template void leading_rows(Dense<const double>, Span<int64_t>);

}  // namespace matfac
