#pragma once

#include "common/views.hpp"

namespace matfac {

// The biases and factors of all users, or of all items, in a fitted model.
struct Side {
  Span<const float> biases;
  Dense<const float> factors;
};

}  // namespace matfac
