// SVD++'s third tier, for a user u and an item i:
//   term = |R|^-½ Σ_{j∈R} residual_uj·w_ij + |N|^-½ Σ_{j∈N} c_ij
// R holds the neighbours j of i that u rated, and N those that u touched in any way.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Writes the term at each entry of `targets`, whose rows are those of `residuals` and `touched`.
// `neighbours` has a row for each item, and `weights` holds (w, c) for each of its entries.
void neighbour_terms(Csr<float> neighbours, Dense<const float> weights, Csr<float> residuals,
                     Csr<float> touched, Csr<float> targets, Span<float> terms, int threads);

// The same, and after each term a step toward the target's value, with e = value - term:
//   weights of i ← keeps[i]·weights + steps[i]·e·∂term/∂weights
// Each item meets its users in row order, on any number of threads.
void learn_neighbour_weights(Csr<float> neighbours, Dense<float> weights, Csr<float> residuals,
                             Csr<float> touched, Csr<float> targets, Span<const float> steps,
                             Span<const float> keeps, Span<float> terms, int threads);

}  // namespace matfac
