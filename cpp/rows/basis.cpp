#include "rows/basis.hpp"

#include "common/eigen.hpp"
#include "common/parallel.hpp"
#include "common/random.hpp"
#include "products/kernels.hpp"
#include "rows/buffer.hpp"

namespace matfac {

void transform_rows(Dense<float> rows, Dense<const float> matrix, int threads) {
  constexpr Index kPanelRows = 96, kBandColumns = 64, kDepth = 128;
  const Index width = rows.cols, stride = width | 16;  // an odd number of lines spreads cache sets
  require(width % 16 == 0 && matrix.rows == width && matrix.cols == width, "shapes differ");
  // Each band of the matrix's columns is stored apart, to stay in the first cache.
  Buffer<float> bands(ceil_div(width, kBandColumns) * kBandColumns * width);
  const auto band_at = [&](Index first) {
    return Dense<float>{bands.data() + first * width, width, std::min(kBandColumns, width - first),
                        kBandColumns};
  };
  for (Index first = 0; first < width; first += kBandColumns) {
    as_matrix(band_at(first)) = as_matrix(band(matrix, first, kBandColumns));
  }
  const auto make_copy = [=] { return Buffer<float>(kPanelRows * stride); };
  parallel_for(ceil_div(rows.rows, kPanelRows), threads, make_copy, [&](Index task, auto& buffer) {
    const auto panel = rows.slice(task * kPanelRows, std::min(rows.rows, (task + 1) * kPanelRows));
    const Dense<float> copy{buffer.data(), panel.rows, width, stride};
    as_matrix(copy) = as_matrix(panel);
    for (Index first = 0; first < width; first += kBandColumns) {
      for (Index depth = 0; depth < width; depth += kDepth) {
        multiply_block<float>(Dense<const float>(band(copy, depth, kDepth)),
                              band_at(first).slice(depth, std::min(width, depth + kDepth)),
                              band(panel, first, kBandColumns), depth > 0);
      }
    }
  });
}

void tile_squares(Dense<const float> rows, Span<const float> weights, Index tile, Dense<float> sums,
                  int threads) {
  require(
      weights.size == rows.rows && sums.rows == ceil_div(rows.rows, tile) && sums.cols == rows.cols,
      "shapes differ");
  parallel_tiles(rows.rows, tile, threads, [&](Index begin, Index end) {
    Vector<float> sum = Vector<float>::Zero(rows.cols);
    for (Index i = begin; i < end; ++i) sum += weights[i] * row_of(rows, i).cwiseAbs2();
    row_of(sums, begin / tile) = sum;
  });
}

void random_rows(Dense<float> rows, uint64_t seed, Index first_row, double size, int threads) {
  parallel_tiles(rows.rows, 1024, threads, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      Random random(seed, first_row + i);
      for (Index d = 0; d < rows.cols; ++d) rows.row(i)[d] = size * (2 * random.uniform() - 1);
    }
  });
}

}  // namespace matfac
