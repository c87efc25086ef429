#include "sparse/moments.hpp"

#include <limits>

#include "common/parallel.hpp"

namespace matfac {

void row_moments(Csr<float> matrix, Dense<double> moments, int threads) {
  const auto cuts = balanced_cuts(matrix.offsets, matrix.rows, 1 << 17);
  parallel_for(cuts.size() - 1, threads, [&](Index task) {
    for (Index row = cuts[task]; row < cuts[task + 1]; ++row) {
      double sum = 0, squares = 0;
      float low = std::numeric_limits<float>::infinity(), high = -low;
      for (const float value :
           Span<const float>{matrix.values + matrix.offsets[row], matrix.count(row)}) {
        sum += value;
        squares += static_cast<double>(value) * value;
        low = std::min(low, value);
        high = std::max(high, value);
      }
      std::ranges::copy(std::initializer_list<double>{sum, squares, low, high}, moments.row(row));
    }
  });
}

}  // namespace matfac
