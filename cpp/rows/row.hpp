// One row's problem as the ways to solve it see it.
#pragma once

#include <vector>

#include "common/eigen.hpp"
#include "rows/buffer.hpp"
#include "rows/problem.hpp"
#include "rows/scan.hpp"

namespace matfac {

// Around its starting point x, a row's objective is f(x + δ) = f(x) - 2 rᵀδ + δᵀAδ, where
// A = Σ_j w_j y_j y_jᵀ + gram + diag(penalties), and w_j is c_j, less 1 if the Gram holds that
// much. Vectors are `width()` long, and zero from `rank()` on. Each worker has one Row.
template <class T>
class Row {
 public:
  explicit Row(const RowProblem<T>& problem);

  // Moves to row `index` at the point x, and returns f(x).
  double start(Index index, const T* x);

  Index index() const { return index_; }
  Index rank() const { return problem_.rank; }
  Index width() const { return problem_.fixed.cols; }

  // r, which a way to solve may overwrite.
  auto residual() { return as_vector(residual_.data(), width()); }

  // c_j t_j, for the row's cell j.
  T pull(Index j) { return pulls_.data()[j]; }

  // Returns pᵀAp and, unless `image` is null, sets image = -Ap.
  T curvature(const T* p, T* image);

  // Estimates A's diagonal, from the mean of y_jd² over all cells.
  void estimate_diagonal(const T* mean_squares, T* diagonal);

  // Returns A's first `rank()` rows, valid on and above the diagonal, free to be overwritten.
  Dense<T> normal_matrix();

 private:
  void read_cells();
  // Sets result = -(gram + diag(penalties)) p, and returns -pᵀresult.
  T apply_prior(const T* p, T* result);
  Scan<T> cells() { return {problem_.fixed, columns_.data(), weights_.data(), padded_}; }

  const RowProblem<T>& problem_;
  Index index_ = 0, count_ = 0, padded_ = 0;
  std::vector<int32_t> columns_, every_row_;
  Buffer<T> weights_{0}, targets_{0}, pulls_{0}, scores_{0};
  Buffer<T> residual_, diagonal_, spare_, gram_diagonal_, matrix_{0}, panels_{0};
  T gram_weight_ = 1;
  bool has_matrix_ = false;
};

}  // namespace matfac
