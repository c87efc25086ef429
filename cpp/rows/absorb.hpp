// Taking new ratings into a least-squares model, without losing what early stopping gained.
//
// SGD stops short of the optimum, and solving a row afresh would overfit it. So each row is taken
// to be at rest on its old ratings, and moves only as far as the new ones, and the other side's
// moves, push it.
#pragma once

#include <array>

#include "common/views.hpp"

namespace matfac {

// A row is far from its solution if more than this share of its ratings is new.
inline constexpr double kNewShare = 0.25;

struct AbsorbingSide {
  Dense<float> rows;           // the factors, in whole cache lines with room for a bias; updated
  Span<float> biases;          // updated
  Csr<float> added;            // each row's new ratings
  Span<const int64_t> counts;  // of each row's ratings, the new ones included
  float bias_reg;              // a bias's own penalty; if negative, it pays that of its row
};

// A score is offset + biases + the product of `rank` factors, for values of deviation `spread`.
struct Absorption {
  std::array<AbsorbingSide, 2> sides;  // users and items
  Span<const float> penalties;         // of a row with n ratings, for a spread of 1
  Index rank;
  bool has_biases;
  float offset, spread;
};

// Moves items and well-known users by their new ratings, and other users by all their `ratings`.
// `anchors` is zeros in the shape of the users' rows, and is overwritten.
void absorb_ratings(Absorption model, Csr<float> ratings, Dense<float> anchors, int threads);

// Moves the rows that are not far from their solutions by their new ratings.
void nudge_rows(Absorption model, int threads);

}  // namespace matfac
