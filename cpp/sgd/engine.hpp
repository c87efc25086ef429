// Stochastic gradient steps over the blocks of a grid.
#pragma once

#include <string>

#include "sgd/grid.hpp"

namespace matfac::sgd {

// How one row moves at each of its ratings, with e the loss's error term (see step.hpp):
//   factors = keep·factors + gain·e·(other row),  bias = bias_keep·bias + bias_gain·e
// Under an L1 penalty `keep` is instead the distance by which each factor moves toward zero.
struct Rates {
  float keep, gain, bias_keep, bias_gain;
};

// All users or all items, by position. Rows of factors fill whole cache lines.
struct Rows {
  Dense<float> factors;
  Span<float> biases;
  Span<const Rates> rates;
  // If given, these take the steps in place of the rows, and so add up a gradient.
  Dense<float> factor_sums;
  Span<float> bias_sums;
  // If given, the penalty pulls factors toward these, one for each row or one for all, not to zero.
  Dense<const float> means;
  // For the ordinal loss: each user's thresholds, less the shared ones. A row is one cache line.
  Dense<float> thresholds;
  Span<const float> shared_thresholds;

  bool adds_up() const { return !bias_sums.empty(); }
};

struct Rule {
  std::string loss;
  float offset;  // added to every score
  bool l1;
  float least_factor, least_bias;  // 0 or minus infinity
  Index step_ratings;  // the most ratings of one user that share a step of that user's row
  bool holds_out;      // held-out ratings are scored instead of learned from
  bool lock_free;      // blocks that share a band may run at the same time
  bool damped;         // no step overshoots its rating, however long the rows are
};

struct Block {
  int64_t user_band, item_band, seed;
};

// Sums over a block. The loss of a rating is taken just before its step.
struct Totals {
  double loss, count, held_squared_error, held_count;
};

// Runs the blocks with the result of running them one after another, in the order given. Those that
// share no band run in parallel.
void run_blocks(Grid grid, Rows users, Rows items, const Rule& rule, Span<const Block> blocks,
                Span<Totals> totals, int threads);

}  // namespace matfac::sgd
