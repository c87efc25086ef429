#pragma once

#include "common/views.hpp"

namespace matfac {

// Fills each row of `moments` with that row's sum, sum of squares, least and greatest value.
void row_moments(Csr<float> matrix, Dense<double> moments, int threads);

}  // namespace matfac
