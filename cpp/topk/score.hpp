// The one definition of a score. Predictions and lists both use it, and so agree to the last bit.
#pragma once

#include "common/eigen.hpp"
#include "common/side.hpp"

namespace matfac {

// `base` is the offset plus the user's bias.
inline double score_item(double base, const float* user_factors, const Side& items, Index item) {
  const auto item_factors = row_of(items.factors, item);
  return base + items.biases[item] + as_vector(user_factors, item_factors.size()).dot(item_factors);
}

}  // namespace matfac
