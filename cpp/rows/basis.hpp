// Changing the basis of one side's factors between half-sweeps.
#pragma once

#include "common/views.hpp"

namespace matfac {

// rows ← rows · matrix, in place, for a square matrix. A row's result depends on no other row.
void transform_rows(Dense<float> rows, Dense<const float> matrix, int threads);

// sums[t, d] = Σ_i weights[i] rows[i, d]², over the t-th tile of `tile` rows.
void tile_squares(Dense<const float> rows, Span<const float> weights, Index tile, Dense<float> sums,
                  int threads);

// Fills `rows` with uniform numbers in (-size, size), keyed by the seed and by first_row + i.
void random_rows(Dense<float> rows, uint64_t seed, Index first_row, double size, int threads);

}  // namespace matfac
