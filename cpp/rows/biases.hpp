#pragma once

#include "common/views.hpp"

namespace matfac {

// With r = (value - offset) / scale, sets each row's bias to Σ (r - column bias) / (n + penalty).
// In the same visit it sets residuals[j] = Σ (r - row bias) over column j, which is all that the
// columns' turn needs. Returns Σ (r - row bias - column bias)².
double solve_row_biases(Csr<float> cells, double offset, double scale, double penalty,
                        Span<const double> column_biases, Span<double> row_biases,
                        Span<double> residuals, int threads);

}  // namespace matfac
