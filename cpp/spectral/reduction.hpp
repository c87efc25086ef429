// A symmetric matrix as Q T Qᵀ, with T tridiagonal and Q a product of reflections I - u uᵀ.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Reads the lower triangle of `matrix`, whose sides are filled up with zeros to a multiple of 8.
// Fills T's `diagonal`, and `couplings[i]` = T[i, i - 1] (0 for i = 0). Row i of `matrix` ends with
// the u that reduced it in its first i cells.
void tridiagonalise(Dense<double> matrix, Span<double> diagonal, Span<double> couplings,
                    int threads);

// vectors = Q · vectors, whose rows hold whole cache lines.
void apply_reflections(Dense<const double> reflections, Dense<double> vectors, int threads);

}  // namespace matfac
