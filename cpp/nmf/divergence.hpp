// The weighted beta divergence Σ c·d(x | y) of y = own·otherᵀ from the cells x, and its gradient
// with respect to `own`, which is `push` - `pull` for the two non-negative parts
//   pull[i] = Σ_j c·x·y^(β-2)·other[j]      push[i] = Σ_j c·y^(β-1)·other[j].
#pragma once

#include "common/views.hpp"

namespace matfac {

// One of `dense` and `sparse` is given. Weights c are optional, and else 1.
template <class T>
struct Cells {
  Dense<const T> dense;
  Csr<T> sparse;
  Dense<const T> weights;  // as `dense`, or one row with a weight for each entry of `sparse`

  bool is_sparse() const { return sparse.offsets; }
  Index rows() const { return is_sparse() ? sparse.rows : dense.rows; }
  Index cols() const { return is_sparse() ? sparse.cols : dense.cols; }
};

// A row's results depend on no other row.
template <class T>
struct Gradient {
  Dense<T> pull;               // optional, to get the losses alone
  Dense<T> push;               // one row stands for all and is only read: for β = 1 without weights
  Span<double> losses;         // optional: the divergence of each row
  Span<const uint8_t> active;  // optional: rows marked 0 may be skipped
};

// Visits every cell, tile by tile. `transposed` is otherᵀ, in rows of whole cache lines.
template <class T>
void gradient_by_tiles(Cells<T> cells, Dense<const T> own, Dense<const T> other,
                       Dense<const T> transposed, double beta, Gradient<T> gradient, int threads);

// Visits only the stored entries, for β = 1 or 2. On entry `push` holds its value for c = 1.
template <class T>
void gradient_by_entries(Cells<T> cells, Dense<const T> own, Dense<const T> other, double beta,
                         Gradient<T> gradient, int threads);

}  // namespace matfac
