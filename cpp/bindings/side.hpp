#pragma once

#include "bindings/bind.hpp"
#include "common/side.hpp"

MATFAC_RECORD(matfac::Side) {
  return {field<Span<const float>>(record, "biases"), field<Dense<const float>>(record, "factors")};
}
