// The means and spreads of a matrix's features, and the removal of the means.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "common/views.hpp"

namespace matfac {

// Each fills the three rows of `summary` with, for each feature, its mean, its sum of squared
// deviations and its largest magnitude. A feature that is not finite gets a mean that is not.
template <class T>
void summarise_columns(Dense<const T> matrix, Dense<double> summary, int threads);
template <class T>
void summarise_rows(Csr<T> matrix, Dense<double> summary, int threads);

// out[i] = matrix[i] - row, for each i.
template <class T>
void subtract_row(Dense<const T> matrix, Span<const T> row, Dense<T> out, int threads);

// out = (matrix - 1 meanᵀ)ᵀ
template <class T>
void transpose_centred(Dense<const T> matrix, Span<const T> mean, Dense<T> out, int threads);

// Takes the mean off a few rows at a time, in a buffer that stays in cache.
template <class T>
class Centrer {
 public:
  explicit Centrer(Span<const T> mean) : mean_(mean) {}

  // `piece` holds the columns from `first` on. With an empty mean it is returned as it is.
  Dense<const T> operator()(Dense<const T> piece, Index first = 0) {
    if (mean_.empty()) return piece;
    const Index size = piece.rows * piece.cols;
    cells_.resize(std::max<size_t>(cells_.size(), size));
    if (piece.stride == mean_.size && piece.cols == mean_.size && piece.cols < kNarrow) {
      while (std::ssize(repeated_) < size)
        repeated_.insert(repeated_.end(), mean_.begin(), mean_.end());
      std::transform(piece.data, piece.data + size, repeated_.data(), cells_.data(), std::minus());
    } else {
      for (Index i = 0; i < piece.rows; ++i) {
        std::transform(piece.row(i), piece.row(i) + piece.cols, &mean_[first],
                       &cells_[i * piece.cols], std::minus());
      }
    }
    return {cells_.data(), piece.rows, piece.cols, piece.cols};
  }

 private:
  static constexpr Index kNarrow = 64;  // such rows are centred in one run, if they are contiguous

  Span<const T> mean_;
  std::vector<T> cells_, repeated_;
};

}  // namespace matfac
