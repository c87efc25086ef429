#include "products/products.hpp"

#include <memory>

#include "common/parallel.hpp"
#include "products/kernels.hpp"

namespace matfac {
namespace {

constexpr Index kTaskWork = 1 << 20;  // multiply-adds in a sparse task
constexpr Index kTaskRows = 48;       // whole register tiles and whole cache lines
constexpr Index kTaskColumns = 256;

template <class T>
void require_product(Index rows, Index depth, Dense<const T> b, Dense<T> out) {
  require(depth == b.rows && out.rows == rows && out.cols == b.cols,
          "the shapes in a product disagree");
  require(b.cols * sizeof(T) % 64 == 0, "the rows in a product must hold whole cache lines");
}

}  // namespace

template <class T>
std::vector<Index> product_cuts(Csr<T> a, Index width) {
  return balanced_cuts(a.offsets, a.rows, kTaskWork / (width + 16), 4);
}

template <class T>
void sparse_times(Csr<T> a, Dense<const T> b, Dense<T> out, bool add, int threads) {
  require_product(a.rows, a.cols, b, out);
  const auto cuts = product_cuts(a, b.cols);
  parallel_for(cuts.size() - 1, threads, [&](Index task) {
    multiply_sparse_block(a, cuts[task], b, out.slice(cuts[task], cuts[task + 1]), add);
  });
}

template <class T>
void dense_times(Dense<const T> a, Dense<const T> b, Dense<T> out, bool add, int threads) {
  require_product(a.rows, a.cols, b, out);
  const Index rows = kTaskRows * std::clamp<Index>(kTaskWork / 16 / (a.cols * b.cols + 1), 1, 16);
  const Index bands = ceil_div(b.cols, kTaskColumns);
  parallel_for(ceil_div(a.rows, rows) * bands, threads, [&](Index task) {
    const Index begin = task / bands * rows, end = std::min(a.rows, begin + rows);
    const Index first = task % bands * kTaskColumns;
    multiply_block<T>(a.slice(begin, end), band(b, first, kTaskColumns),
                      band(out.slice(begin, end), first, kTaskColumns), add);
  });
}

template <class T>
void transposed_times(Dense<const T> a, Dense<const T> b, Dense<T> out, int threads) {
  require_product(a.cols, a.rows, b, out);
  if (out.rows == 0 || out.cols == 0) return;
  const bool is_gram = a.data == b.data && a.cols == b.cols && a.stride == b.stride;
  const Index rows = is_gram ? kTaskRows : 8 * kTaskRows;
  const Index tiles = ceil_div(out.rows, rows);
  // A small result has too few tiles to share out, so the sum is also cut into slabs of a's rows.
  const Index wanted = std::max(std::min(32 / tiles, a.rows / 512), a.rows >> 15);
  const Index slabs = std::max<Index>(wanted, 1), slab_rows = ceil_div(a.rows, slabs);
  const auto partials = std::make_unique_for_overwrite<T[]>((slabs - 1) * out.rows * out.cols);
  const auto partial = [&](Index slab) {
    const Index size = out.rows * out.cols;
    return slab ? Dense<T>{&partials[(slab - 1) * size], out.rows, out.cols, out.cols} : out;
  };
  const Index bands = ceil_div(out.cols, kTaskColumns);
  parallel_for(slabs * tiles * bands, threads, [&](Index task) {
    const Index slab = task / bands / tiles, row = task / bands % tiles * rows;
    const Index begin = std::min(a.rows, slab * slab_rows);
    const Index end = std::min(a.rows, begin + slab_rows);
    const Index first = task % bands * kTaskColumns + (is_gram ? row : 0);
    if (first >= out.cols) return;
    const auto result = partial(slab).slice(row, std::min(out.rows, row + rows));
    multiply_block<T>({band(a.slice(begin, end), row, rows), true},
                      band(b.slice(begin, end), first, kTaskColumns),
                      band(result, first, kTaskColumns));
  });
  parallel_for(slabs > 1 ? tiles : 0, threads, [&](Index tile) {
    for (Index slab = 1; slab < slabs; ++slab) {
      for (Index i = tile * rows; i < std::min(out.rows, (tile + 1) * rows); ++i) {
        const T* from = partial(slab).row(i);
        for (Index j = is_gram ? i : 0; j < out.cols; ++j) out.row(i)[j] += from[j];
      }
    }
  });
  for (Index i = 0; is_gram && i < out.rows; ++i) {
    for (Index j = 0; j < i; ++j) out.row(i)[j] = out.row(j)[i];
  }
}

template <class T>
void sampled_product(Csr<T> cells, Dense<const T> a, Dense<const T> b, Span<T> out, int threads) {
  require(a.rows == cells.rows && b.rows == cells.cols && a.cols == b.cols &&
              out.size == cells.nonzeros() && a.cols > 0 && a.cols * sizeof(T) % 64 == 0,
          "the shapes in a sampled product disagree");
  const auto cuts = product_cuts(cells, b.cols);
  parallel_for(cuts.size() - 1, threads, [&](Index task) {
    for (Index i = cuts[task]; i < cuts[task + 1]; ++i) {
      const int64_t at = cells.offsets[i];
      dot_rows({cells.columns + at, cells.count(i)}, a.row(i), b, out.data + at);
    }
  });
}

#define MATFAC_INSTANTIATE(T)                                                     \
  template std::vector<Index> product_cuts(Csr<T>, Index);                        \
  template void sparse_times(Csr<T>, Dense<const T>, Dense<T>, bool, int);        \
  template void dense_times(Dense<const T>, Dense<const T>, Dense<T>, bool, int); \
  template void transposed_times(Dense<const T>, Dense<const T>, Dense<T>, int);  \
  template void sampled_product(Csr<T>, Dense<const T>, Dense<const T>, Span<T>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
