#pragma once

#include "common/views.hpp"

namespace matfac {

// out = Σ_i (x_i - mean)(x_i - mean)ᵀ over the rows of `matrix`. Rows are centred before they are
// multiplied, so nothing cancels, and short runs of them are added up in double precision.
template <class T>
void scatter_matrix(Dense<const T> matrix, Span<const T> mean, Dense<double> out, int threads);

}  // namespace matfac
