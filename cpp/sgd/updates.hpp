#pragma once

#include "sgd/cell.hpp"

namespace matfac::sgd {

// The compiled update for a rule and these rows.
CellUpdate choose_update(const Rule& rule, const Rows& users, const Rows& items);

}  // namespace matfac::sgd
