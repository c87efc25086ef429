#include "spectral/normal.hpp"

#include "common/eigen.hpp"
#include "common/parallel.hpp"
#include "products/kernels.hpp"
#include "spectral/centring.hpp"

namespace matfac {
namespace {

constexpr Index kRowCost = 4;  // in entries
constexpr Index kPiece = 48;   // columns of a dense matrix, or twice the rows, taken at once

// sums += Σ_i a_iᵀ (a_i · block) over rows [begin, end) of `a`.
template <int Width, class T>
void add_rows(const Csr<T> a, Index begin, Index end, const T* block, T* sums) {
  using Row = Vector<T, Width>;
  const auto term = [&](int64_t e) {
    return a.values[e] * Row::Map(block + Index{a.columns[e]} * Width);
  };
  for (Index i = begin; i < end; ++i) {
    const int64_t first = a.offsets[i], last = a.offsets[i + 1];
    Row image = Row::Zero(), odd = Row::Zero();  // two sums hide the latency of each addition
    int64_t e = first;
    for (; e + 1 < last; e += 2) image += term(e), odd += term(e + 1);
    if (e < last) image += term(e);
    image += odd;
    for (e = first; e < last; ++e)
      Row::Map(sums + Index{a.columns[e]} * Width) += a.values[e] * image;
  }
}

template <class T>
Index room_for_slabs(Index size, Dense<T> block, Dense<T> partials) {
  const Index width = block.cols;
  require(size > 0 && block.rows == size && partials.rows >= size && (width == 8 || width == 16) &&
              block.stride == width && partials.cols == width && partials.stride == width,
          "the shapes in a normal product disagree");
  return partials.rows / size;
}

// Calls add(slab, sums) on zeros for each slab, and overwrites the block with their total.
template <class T, class Add>
void sum_slabs(Index slabs, Dense<T> block, Dense<T> partials, int threads, Add add) {
  const Index size = block.rows, cells = size * block.cols;
  parallel_for(slabs, threads, [&](Index slab) {
    std::fill_n(partials.row(slab * size), cells, 0);
    add(slab, partials.slice(slab * size, (slab + 1) * size));
  });
  parallel_tiles(cells, ceil_div(1 << 17, slabs + 1), threads, [&](Index begin, Index end) {
    auto total = as_vector(block.data + begin, end - begin);
    total.setZero();
    for (Index slab = 0; slab < slabs; ++slab) {
      total += as_vector(partials.row(slab * size) + begin, end - begin);
    }
  });
}

}  // namespace

template <class T>
void normal_times(Csr<T> a, Dense<T> block, Dense<T> partials, int threads) {
  const Index work = (a.nonzeros() + kRowCost * a.rows) / room_for_slabs(a.cols, block, partials);
  const auto cuts = balanced_cuts(a.offsets, a.rows, work + 1, kRowCost);
  const auto add = block.cols == 8 ? add_rows<8, T> : add_rows<16, T>;
  sum_slabs(std::ssize(cuts) - 1, block, partials, threads, [&](Index slab, Dense<T> sums) {
    add(a, cuts[slab], cuts[slab + 1], block.data, sums.data);
  });
}

// A piece is still in cache for its second product.
template <class T>
void dense_normal_times(Dense<const T> a, Span<const T> mean, bool transposed, Dense<T> block,
                        Dense<T> partials, int threads) {
  const Index length = transposed ? a.cols : a.rows, size = transposed ? a.rows : a.cols;
  const Index slabs = room_for_slabs(size, block, partials);
  require((mean.empty() || mean.size == a.cols) && block.cols * sizeof(T) % 64 == 0,
          "the shapes in a normal product disagree");
  const Index step = transposed ? kPiece : kPiece / 2, pieces = ceil_div(length, step);
  sum_slabs(slabs, block, partials, threads, [&](Index slab, Dense<T> sums) {
    Centrer<T> centred(mean);
    alignas(64) T cells[kPiece * 16];
    for (Index piece = slab * pieces / slabs; piece < (slab + 1) * pieces / slabs; ++piece) {
      const Index first = piece * step, count = std::min(step, length - first);
      const auto part = transposed ? centred(band(a, first, count), first)
                                   : centred(a.slice(first, first + count));
      const Dense<T> image{cells, count, block.cols, block.cols};
      multiply_block<T>({part, transposed}, block, image);
      multiply_block<T>({part, !transposed}, image, sums, true);
    }
  });
}

#define MATFAC_INSTANTIATE(T)                                  \
  template void normal_times(Csr<T>, Dense<T>, Dense<T>, int); \
  template void dense_normal_times(Dense<const T>, Span<const T>, bool, Dense<T>, Dense<T>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
