// The single-threaded kernels under the products, for engines that fuse them with other work.
// Rows of `b` and of the results hold whole cache lines. Each element of a result is summed in an
// order that depends on its own row alone.
#pragma once

#include <algorithm>

#include "common/views.hpp"

namespace matfac {

// A matrix with any steps between its rows and its columns, so that transposing it is free.
template <class T>
struct Strided {
  const T* data = nullptr;
  Index rows = 0, cols = 0, row_step = 0, col_step = 0;

  Strided(Dense<const T> matrix, bool transposed = false)
      : data(matrix.data),
        rows(transposed ? matrix.cols : matrix.rows),
        cols(transposed ? matrix.rows : matrix.cols),
        row_step(transposed ? 1 : matrix.stride),
        col_step(transposed ? matrix.stride : 1) {}

  const T* at(Index i, Index j) const { return data + i * row_step + j * col_step; }
};

// At most `most` columns of a matrix, from `first` on.
template <class T>
Dense<T> band(Dense<T> matrix, Index first, Index most) {
  return {matrix.data + first, matrix.rows, std::min(most, matrix.cols - first), matrix.stride};
}

// out = a·b, or with `add` out += a·b.
template <class T>
void multiply_block(Strided<T> a, Dense<const T> b, Dense<T> out, bool add = false);

// out = a·b for as many rows of `a` as `out` has, from `first_row` on, or with `add` out += a·b.
template <class T>
void multiply_sparse_block(const Csr<T>& a, Index first_row, Dense<const T> b, Dense<T> out,
                           bool add = false);

// out = Σ_e weights[e] · b[picks[e]], or with `add` out += the same.
template <class T>
void combine_rows(Span<const int32_t> picks, const T* weights, Dense<const T> b, T* out,
                  bool add = false);

// out[e] = row · b[picks[e]]
template <class T>
void dot_rows(Span<const int32_t> picks, const T* row, Dense<const T> b, T* out);

}  // namespace matfac
