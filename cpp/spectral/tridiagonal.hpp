// The leading eigenpairs of a symmetric tridiagonal T, with a vector lane for each of them.
// `couplings[i]` is T[i, i - 1], and 0 for i = 0. T's norm must be near 1.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Fills `values` with the largest eigenvalues, in falling order, each to about eps.
void tridiagonal_values(Span<const double> diagonal, Span<const double> couplings,
                        Span<double> values, int threads);

// Fills a column of `vectors` with a unit eigenvector for each value. Two of them are orthogonal
// only to about eps over the distance between their values.
void tridiagonal_vectors(Span<const double> diagonal, Span<const double> couplings,
                         Span<const double> values, Dense<double> vectors, int threads);

}  // namespace matfac
