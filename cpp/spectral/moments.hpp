// The one pass over the data that each step of ICA needs.
#pragma once

#include "common/views.hpp"

namespace matfac {

// For k signals x (one a row, samples along it) and sources y = unmixing · x, fills the k by k + 3
// matrix `sums` with sums over the samples. Row i holds Σ tanh(y_i) x_j for each j, and then
// Σ ln cosh(y_i), Σ tanh²(y_i) and Σ y_i² tanh²(y_i).
template <class T>
void source_moments(Dense<const T> signals, Dense<const T> unmixing, Dense<double> sums,
                    int threads);

}  // namespace matfac
