// One factor of X ≈ own·otherᵀ. Every update is written for `own`, and serves both by transposing.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Rows hold whole cache lines, and are zero from column `rank` on.
template <class T>
struct Factor {
  Dense<T> rows;
  Index rank = 0;
  Index held = 0;         // the first columns, which no update changes
  double l1 = 0, l2 = 0;  // the penalty is l1·Σw + ½·l2·Σw²
  // With momentum, `rows` is an extrapolation beyond the last plain update, which is kept here.
  Dense<T> plain;

  void check() const {
    require(rows.cols * sizeof(T) % 64 == 0 && 0 <= held && held <= rank && rank <= rows.cols &&
                (!plain.data || (plain.rows == rows.rows && plain.cols == rows.cols)),
            "a factor's arrays disagree in shape");
  }
};

}  // namespace matfac
