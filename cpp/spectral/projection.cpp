#include "spectral/projection.hpp"

#include "common/parallel.hpp"
#include "products/kernels.hpp"
#include "products/packets.hpp"
#include "products/products.hpp"
#include "spectral/centring.hpp"

namespace matfac {
namespace {

constexpr Index kBatch = 48;  // rows that are multiplied at once
constexpr Index kBand = 64;   // axes that stay in cache for a batch
constexpr Index kTaskWork = 1 << 19;

template <class T>
void require_axes(Index size, Span<const T> mean, Dense<const T> axes, Index width) {
  require(size > 0 && (mean.empty() || mean.size == size) && axes.rows == size && 0 < width &&
              width <= axes.cols && axes.cols % kLine<T> == 0,
          "the shapes in a projection disagree");
}

// Calls store(first row, block) for blocks of the product. No block spans a multiple of kBatch.
template <class T, class Store>
void project(Dense<const T> matrix, Span<const T> mean, Dense<const T> axes, Index width,
             int threads, Store store) {
  require_axes(matrix.cols, mean, axes, width);
  const Index rows = kBatch * ceil_div(kTaskWork, kBatch * matrix.cols * axes.cols);
  parallel_for(
      ceil_div(matrix.rows, rows), threads,
      [&] { return std::pair(Centrer<T>(mean), AlignedVector<T>(kBatch * axes.cols)); },
      [&](Index task, auto& scratch) {
        const Index end = std::min(matrix.rows, (task + 1) * rows);
        for (Index first = task * rows; first < end; first += kBatch) {
          const auto batch = scratch.first(matrix.slice(first, std::min(end, first + kBatch)));
          const Dense<T> block{scratch.second.data(), batch.rows, axes.cols, axes.cols};
          for (Index j = 0; j < axes.cols; j += kBand)
            multiply_block<T>(batch, band(axes, j, kBand), band(block, j, kBand));
          store(first, band(block, 0, width));
        }
      });
}

}  // namespace

template <class T>
void project_dense(Dense<const T> matrix, Span<const T> mean, Dense<const T> axes, Dense<T> out,
                   int threads) {
  require(out.rows == matrix.rows, "the shapes in a projection disagree");
  project(matrix, mean, axes, out.cols, threads, [&](Index first, Dense<T> block) {
    for (Index i = 0; i < block.rows; ++i)
      std::copy_n(block.row(i), block.cols, out.row(first + i));
  });
}

template <class T>
void project_sparse(Csr<T> matrix, Span<const T> mean, Dense<const T> axes, Dense<T> out,
                    int threads) {
  require_axes(matrix.cols, mean, axes, out.cols);
  require(out.rows == matrix.rows, "the shapes in a projection disagree");
  AlignedVector<T> shift(axes.cols);
  multiply_block<T>(Dense<const T>{mean.data, 1, mean.size, mean.size}, axes,
                    {shift.data(), 1, axes.cols, axes.cols});
  const auto cuts = product_cuts(matrix, axes.cols);
  parallel_for(
      cuts.size() - 1, threads, [&] { return AlignedVector<T>(kBatch * axes.cols); },
      [&](Index task, AlignedVector<T>& cells) {
        for (Index first = cuts[task]; first < cuts[task + 1]; first += kBatch) {
          const Index count = std::min(kBatch, cuts[task + 1] - first);
          const Dense<T> block{cells.data(), count, axes.cols, axes.cols};
          multiply_sparse_block(matrix, first, axes, block);
          for (Index i = 0; i < count; ++i) {
            std::transform(block.row(i), block.row(i) + out.cols, shift.data(), out.row(first + i),
                           std::minus());
          }
        }
      });
}

template <class T>
void project_into_tiles(Dense<const T> matrix, Span<const T> mean, Dense<const T> axes,
                        Dense<T> tiles, int threads) {
  require(matrix.rows > 0 && tiles.cols > 0 && tiles.cols % kBatch == 0,
          "a tile must hold whole batches of rows");
  const Index width = tiles.rows / ceil_div(matrix.rows, tiles.cols);
  project(matrix, mean, axes, width, threads, [&](Index first, Dense<T> block) {
    for (Index j = 0; j < width; ++j) {
      T* to = tiles.row(first / tiles.cols * width + j) + first % tiles.cols;
      for (Index i = 0; i < block.rows; ++i) to[i] = block.row(i)[j];
    }
  });
}

#define MATFAC_INSTANTIATE(T)                                                                \
  template void project_dense(Dense<const T>, Span<const T>, Dense<const T>, Dense<T>, int); \
  template void project_sparse(Csr<T>, Span<const T>, Dense<const T>, Dense<T>, int);        \
  template void project_into_tiles(Dense<const T>, Span<const T>, Dense<const T>, Dense<T>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
