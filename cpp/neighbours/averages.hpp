// Damped averages of residuals over neighbours:  sum_j w_j r_j / (damping + sum_j w_j),
// where j runs over the indices at which both a weight and a residual are stored.
#pragma once

#include "common/views.hpp"

namespace matfac {

// averages[n] joins row targets[n] of `weights` with row raters[n] of `residuals`, and is 0 if
// either is negative. Runs of one rater are quickest.
void average_pairs(Csr<float> weights, Csr<float> residuals, Span<const int32_t> targets,
                   Span<const int32_t> raters, float damping, Span<double> averages, int threads);

// averages(a, b) joins row a of `left` with column b of `right`; either may hold the weights.
void average_rows(Csr<float> left, Csr<float> right, bool left_has_weights, float damping,
                  Dense<float> averages, int threads);

}  // namespace matfac
