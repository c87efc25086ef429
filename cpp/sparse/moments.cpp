#include "sparse/moments.hpp"

#include <limits>

#include "common/eigen.hpp"
#include "common/parallel.hpp"

namespace matfac {
namespace {

struct Moments {
  double sum = 0, squares = 0;
  float low = std::numeric_limits<float>::infinity(), high = -low;
};

// The order of the sums depends on the count alone, not on where the values lie in memory.
Moments measure(Span<const float> values) {
  constexpr Index kWidth = 8;
  using Floats = Eigen::Array<float, kWidth, 1>;
  using Doubles = Eigen::Array<double, kWidth, 1>;
  Moments total;
  Index at = 0;
  if (values.size >= 2 * kWidth) {
    Doubles sums = Doubles::Zero(), squares = sums;
    Floats low = Floats::Constant(total.low), high = -low;
    for (; at + kWidth <= values.size; at += kWidth) {
      const Floats part = Eigen::Map<const Floats>(values.data + at);
      const Doubles wide = part.cast<double>();
      sums += wide;
      squares += wide.square();
      low = low.min(part);
      high = high.max(part);
    }
    total = {sums.sum(), squares.sum(), low.minCoeff(), high.maxCoeff()};
  }
  for (; at < values.size; ++at) {
    total.sum += values[at];
    total.squares += static_cast<double>(values[at]) * values[at];
    total.low = std::min(total.low, values[at]);
    total.high = std::max(total.high, values[at]);
  }
  return total;
}

}  // namespace

void row_moments(Csr<float> matrix, Dense<double> moments, int threads) {
  const auto cuts = balanced_cuts(matrix.offsets, matrix.rows, 1 << 17);
  parallel_for(cuts.size() - 1, threads, [&](Index task) {
    for (Index row = cuts[task]; row < cuts[task + 1]; ++row) {
      const auto [sum, squares, low, high] =
          measure({matrix.values + matrix.offsets[row], matrix.count(row)});
      std::ranges::copy(std::initializer_list<double>{sum, squares, low, high}, moments.row(row));
    }
  });
}

}  // namespace matfac
