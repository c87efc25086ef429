// The Gaussian draws of a Gibbs sweep. A row is a bias and then factors, padded with zeros.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Adler's overrelaxed draw leaves N(mean, 1 / precision) invariant if noise^2 + reflection^2 = 1:
//   new = mean - reflection * (old - mean) + noise * z / sqrt(precision),   z ~ N(0, 1).
// With both at 0, drawing is coordinate descent. Row r takes its z from the stream (seed, r).
struct Draw {
  float reflection, noise;
  uint64_t seed;
};

// Row u has the prior N(means[u], 1 / precisions), one precision for each coordinate in use.
struct RowPrior {
  Dense<const float> means;
  Span<const float> precisions;
};

// targets(u, i) ~ N(other[i][0] + rows[u]·(1, other[i][1:]), 1 / (weights[u] * other_weights[i]))
struct RowLikelihood {
  Csr<float> targets;
  Dense<const float> other;
  Span<const float> weights, other_weights;
};

// Draws each coordinate of each row in turn, given all else. `centres` gets the means that they
// were drawn around, `errors` each row's sum of other_weights * residual^2, and `residuals`, if
// given, target minus prediction for each entry.
void draw_rows(RowLikelihood likelihood, RowPrior prior, Draw draw, Dense<float> rows,
               Dense<float> centres, Span<float> errors, Span<float> residuals, int threads);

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

}  // namespace matfac
