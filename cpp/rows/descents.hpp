// The slopes of the rows' objectives, without solving for them.
#pragma once

#include "rows/problem.hpp"

namespace matfac {

// sums[i] += scales[i] · r_i, where r_i is minus half the gradient of row i's objective at its x.
void add_descents(RowProblem<float> problem, RowSolution<float> at, Span<const float> scales,
                  Dense<float> sums, int threads);

}  // namespace matfac
