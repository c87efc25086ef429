#include "sparse/transpose.hpp"

#include "common/eigen.hpp"
#include "sparse/counting_sort.hpp"

namespace matfac {

template <class T>
void transpose(Csr<T> matrix, CsrOutput<T> result, int threads) {
  require(result.rows == matrix.cols, "the transpose has the wrong shape");
  // Each chunk keeps a cursor for every column, so it must hold several entries a column.
  const Index per_thread =
      std::min<Index>(ceil_div(matrix.nonzeros() + matrix.rows, threads), 1 << 23);
  const auto cuts =
      balanced_cuts(matrix.offsets, matrix.rows, std::max(per_thread, 4 * matrix.cols));
  constexpr int64_t kAhead = 16;  // entries
  const int64_t last = matrix.nonzeros() - 1;
  counting_sort(
      cuts.size() - 1, matrix.cols, result.offsets, threads,
      [&](Index chunk, int64_t* sizes) {
        const int64_t end = matrix.offsets[cuts[chunk + 1]];
        for (int64_t at = matrix.offsets[cuts[chunk]]; at < end; ++at) ++sizes[matrix.columns[at]];
      },
      [&](Index chunk, int64_t* cursors) {
        for (Index row = cuts[chunk]; row < cuts[chunk + 1]; ++row) {
          for (int64_t at = matrix.offsets[row], end = matrix.offsets[row + 1]; at < end; ++at) {
            const int64_t soon = cursors[matrix.columns[std::min(at + kAhead, last)]];
            prefetch(result.columns + soon, 1), prefetch(result.values + soon, 1);
            const int64_t to = cursors[matrix.columns[at]]++;
            result.columns[to] = static_cast<int32_t>(row);
            result.values[to] = matrix.values[at];
          }
        }
      });
}

template void transpose(Csr<float>, CsrOutput<float>, int);
template void transpose(Csr<double>, CsrOutput<double>, int);

}  // namespace matfac
