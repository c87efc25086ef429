#pragma once

#include "nmf/factor.hpp"
#include "products/deferred.hpp"

namespace matfac {

// Hierarchical alternating least squares: coordinate descent on each row w >= 0 of `own` for
//   ½·wᵀ·gram·w - w·linear[i] + penalty.
// A row stops after `sweeps`, or once a sweep gains at most `tolerance` of what all have gained;
// it depends on no other row. With `own.plain`, the result is then extrapolated by `momentum`.
// Returns Σ_i w·linear[i].
template <class T>
double hals(Factor<T> own, Deferred<T> linear, Dense<const T> gram, int sweeps, double tolerance,
            double momentum, int threads);

}  // namespace matfac
