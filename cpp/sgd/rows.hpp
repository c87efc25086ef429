// Work on the rows of one side as a whole.
#pragma once

#include "sgd/engine.hpp"

namespace matfac::sgd {

// Fills the first `rank` columns uniformly from [low, high], keyed by the seed and each row's code.
void draw_rows(Dense<float> factors, Index rank, Span<const int32_t> codes, uint64_t seed,
               float low, float high, int threads);

// Steps are those of a row with about 100 ratings. A row's factors pay reg·weight, and its bias
// bias_reg·weight + plain_bias_reg.
struct Pace {
  float step, bias_step, reg;
  bool l1;
  float bias_reg, plain_bias_reg;
};

void fill_rates(Span<const float> counts, Span<const float> weights, Pace pace, Span<Rates> rates,
                int threads);

// paid[row] = weight·|factors - means|² + bias_weight·bias², or with `l1` the L1 norm. A bias
// weight of 0 stands for the row's own. Means are optional, and one row may stand for all.
void row_penalties(Dense<const float> factors, Dense<const float> means, Span<const float> biases,
                   Span<const float> weights, float bias_weight, bool l1, Span<float> paid,
                   int threads);

// target[order[position]] = scale · source[position], on as many columns as the target has.
void place_rows(Dense<const float> source, Span<const int32_t> order, float scale,
                Dense<float> target, int threads);

}  // namespace matfac::sgd
