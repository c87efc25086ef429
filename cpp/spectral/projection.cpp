#include "spectral/projection.hpp"

#include <vector>

#include "common/parallel.hpp"
#include "products/kernels.hpp"

namespace matfac {
namespace {

constexpr Index kBatch = 48;  // rows that are centred at once
constexpr Index kTaskWork = 1 << 18;

// Calls store(first row, block) for consecutive blocks of the product. No block spans a multiple
// of kBatch.
template <class T, class Store>
void project(Dense<const T> matrix, Span<const T> mean, Dense<const T> axes, Index width,
             int threads, Store store) {
  const Index size = matrix.cols;
  require(size > 0 && mean.size == size && axes.rows == size && 0 < width && width <= axes.cols &&
              axes.cols * sizeof(T) % 64 == 0,
          "the shapes in a projection disagree");
  // Narrow rows that follow each other in memory are centred a whole batch at a time.
  const Index run = matrix.stride == size && size < 64 ? kBatch : 1;
  std::vector<T> means(run * size);
  for (Index i = 0; i < run; ++i) std::copy(mean.begin(), mean.end(), &means[i * size]);
  const Index rows = kBatch * ceil_div(kTaskWork, kBatch * size * axes.cols);
  parallel_for(
      ceil_div(matrix.rows, rows), threads,
      [&] { return std::vector<T>(kBatch * (size + axes.cols)); },
      [&](Index task, std::vector<T>& scratch) {
        const Index end = std::min(matrix.rows, (task + 1) * rows);
        for (Index first = task * rows; first < end; first += kBatch) {
          const Index count = std::min(kBatch, end - first);
          const Dense<T> centred{scratch.data(), count, size, size};
          const Dense<T> block{&scratch[kBatch * size], count, axes.cols, axes.cols};
          for (Index i = 0; i < count; i += run) {
            const T* from = matrix.row(first + i);
            std::transform(from, from + std::min(run, count) * size, means.data(), centred.row(i),
                           std::minus());
          }
          multiply_block<T>(Dense<const T>(centred), axes, block);
          store(first, band(block, 0, width));
        }
      });
}

}  // namespace

template <class T>
void project_centred(Dense<const T> matrix, Span<const T> mean, Dense<const T> axes, Dense<T> out,
                     int threads) {
  require(out.rows == matrix.rows, "the shapes in a projection disagree");
  project(matrix, mean, axes, out.cols, threads, [&](Index first, Dense<T> block) {
    for (Index i = 0; i < block.rows; ++i)
      std::copy_n(block.row(i), block.cols, out.row(first + i));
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

#define MATFAC_INSTANTIATE(T)                                                                  \
  template void project_centred(Dense<const T>, Span<const T>, Dense<const T>, Dense<T>, int); \
  template void project_into_tiles(Dense<const T>, Span<const T>, Dense<const T>, Dense<T>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
