// The means and spreads of a matrix's features, and the removal of the means.
#pragma once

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

}  // namespace matfac
