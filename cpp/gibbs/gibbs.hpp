// The draws of a Gibbs sweep.
#pragma once

#include "rows/problem.hpp"

namespace matfac {

// Adler's overrelaxed draw leaves N(mean, 1 / precision) invariant if noise^2 + reflection^2 = 1:
//   new = mean - reflection * (old - mean) + noise * z / sqrt(precision),   z ~ N(0, 1).
// With both at 0, drawing is coordinate descent. Row r takes its z from the stream (seed, r).
struct Draw {
  float reflection, noise;
  uint64_t seed;
};

// The sampled way to solve rows. Cell j has the weight column_weights[its column], and row i is
// drawn from the density exp(-objective / (2 penalties[i])): its penalty is its noise variance.
struct SampledRows {
  Draw draw;
  Span<const float> column_weights;
  Dense<float> centres;    // out: the conditional mean of each coordinate
  Dense<float> variances;  // optional, out: its conditional variance
  Span<float> residuals;   // optional, out: target minus prediction for each cell
};

// Draws each coordinate of each row in turn, given all else. A loss leaves out the penalty.
void draw_rows(RowProblem<float> problem, RowSolution<float> solution, SampledRows way,
               int threads);

// Draws each row of G in turn in the regression  rows = X G + remainders,  given the rows, and
// keeps `remainders` in step. `features` is the transpose of X. Column f of the remainders has
// precision precisions(0, f), and G(j, f) has the prior N(0, 1 / precisions(groups[j], f)).
void draw_coefficients(Csr<float> features, Span<const int32_t> groups,
                       Dense<const float> precisions, Draw draw, Dense<float> coefficients,
                       Dense<float> remainders, int threads);

// Draws one additive effect for each bin of ratings, under the prior N(0, 1 / precision). Bin b
// holds the ratings members[offsets[b]:offsets[b + 1]], whose noise precisions are `weights`, and
// `residuals` is kept in step. `centres` gets the conditional means. Returns the conditional
// variances, summed over ratings.
double draw_effects(Span<const int64_t> offsets, Span<const int32_t> members,
                    Span<const float> weights, float precision, Draw draw, Span<float> effects,
                    Span<float> centres, Span<float> residuals, int threads);

// Draws latents[n] from N(scores[n], deviations[n]^2), held between the two `edges` of its level.
void draw_latents(Span<const float> scores, Span<const float> deviations,
                  Span<const uint8_t> levels, Span<const double> edges, uint64_t seed,
                  Span<float> latents, int threads);

}  // namespace matfac
