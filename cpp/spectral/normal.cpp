#include "spectral/normal.hpp"

#include "common/eigen.hpp"
#include "common/parallel.hpp"

namespace matfac {
namespace {

constexpr Index kRowCost = 4;  // in entries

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

}  // namespace

template <class T>
void normal_times(Csr<T> a, Dense<T> block, Dense<T> partials, int threads) {
  const Index size = a.cols, width = block.cols;
  require(size > 0 && block.rows == size && partials.rows >= size && (width == 8 || width == 16) &&
              block.stride == width && partials.cols == width && partials.stride == width,
          "the shapes in a normal product disagree");
  const Index work = (a.nonzeros() + kRowCost * a.rows) / (partials.rows / size) + 1;
  const auto cuts = balanced_cuts(a.offsets, a.rows, work, kRowCost);
  const Index slabs = std::ssize(cuts) - 1;
  parallel_for(slabs, threads, [&](Index slab) {
    T* sums = partials.row(slab * size);
    std::fill_n(sums, size * width, 0);
    (width == 8 ? add_rows<8, T> : add_rows<16, T>)(a, cuts[slab], cuts[slab + 1], block.data,
                                                    sums);
  });
  parallel_tiles(size * width, 4096, threads, [&](Index begin, Index end) {
    auto total = as_vector(block.data + begin, end - begin);
    total.setZero();
    for (Index slab = 0; slab < slabs; ++slab) {
      total += as_vector(partials.row(slab * size) + begin, end - begin);
    }
  });
}

template void normal_times(Csr<float>, Dense<float>, Dense<float>, int);
template void normal_times(Csr<double>, Dense<double>, Dense<double>, int);

}  // namespace matfac
