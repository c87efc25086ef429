#pragma once

#include "sgd/cell.hpp"

namespace matfac::sgd {

// The compiled update for a rule and a row width.
CellUpdate choose_update(const Rule& rule, Index width, bool adds_up);

}  // namespace matfac::sgd
