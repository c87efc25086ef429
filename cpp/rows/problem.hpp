// The least-squares problem of every row, while the other side of the factorization stays fixed.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Row i's unknowns x minimise, over its cells j and the rows y_j of `fixed`,
//
//   Σ_j c_j (t_j - x·y_j)²  +  penalties[i] Σ_d column_penalties[d] (x_d - means[i, d])²
//
// Without a Gram matrix, t_j = value - shifts[j] and c_j = weights[cell]. With one, the values are
// the confidences c_j, t_j = 1, and each cell that is not stored adds (x·y_j)². But a Gram matrix
// with `gram_weights` only adds gram_weights[i] xᵀ gram x.
template <class T>
struct RowProblem {
  Csr<T> cells;
  Dense<const T> fixed;  // rows of whole cache lines, zero from column `rank` on
  Index rank = 0;
  Span<const T> penalties{};
  Span<const T> column_penalties{};  // as wide as `fixed`
  Span<const T> weights{};           // optional, else 1
  Span<const T> shifts{};            // optional, else 0
  Dense<const T> means{};            // optional, else 0
  Dense<const T> gram{};             // optional: Σ_j y_j y_jᵀ, or one row that holds its diagonal
  Span<const uint8_t> active{};      // optional: rows marked 0 are left alone
  Span<const T> gram_weights{};      // optional
  bool penalises_moves = false;      // the penalties and `gram` apply to x less its starting point

  bool is_implicit() const { return gram.rows > 0 && gram_weights.empty(); }
};

// What a half-sweep writes: x, which on entry holds the starting point, and each row's objective.
template <class T>
struct RowSolution {
  Dense<T> rows;
  Span<double> losses;
};

}  // namespace matfac
