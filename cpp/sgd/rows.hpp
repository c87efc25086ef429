// Work on the rows of one side as a whole.
#pragma once

#include "sgd/engine.hpp"

namespace matfac::sgd {

// Fills the first `rank` columns uniformly from [low, high], keyed by the seed and each row's code.
void draw_rows(Dense<float> factors, Index rank, Span<const int32_t> codes, uint64_t seed,
               float low, float high, int threads);

// A row with n ratings that pays reg·weight in all takes steps of size step·10 / √(n + few).
void fill_rates(Span<const float> counts, Span<const float> weights, float step, float bias_step,
                float reg, bool l1, float bias_reg, float few, Span<Rates> rates);

// norms[row] = Σ factor², or with `l1` Σ |factor|.
void row_norms(Dense<const float> factors, bool l1, Span<float> norms, int threads);

// target[order[position]] = scale · source[position], on as many columns as the target has.
void place_rows(Dense<const float> source, Span<const int32_t> order, float scale,
                Dense<float> target, int threads);

}  // namespace matfac::sgd
