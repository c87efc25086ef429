// A product that is worked out a few rows at a time, where they are used, and so is never stored.
#pragma once

#include <vector>

#include "common/views.hpp"

namespace matfac {

// dense·right or sparse·right. Without `right` it is `dense` itself, whose one row may stand for
// all.
template <class T>
struct Deferred {
  Dense<const T> dense;
  Csr<T> sparse;
  Dense<const T> right;

  bool has_shape(Index rows, Index cols) const {
    if (!right.data) return (dense.rows == rows || dense.rows == 1) && dense.cols == cols;
    const bool fits = sparse.offsets ? sparse.rows == rows && sparse.cols == right.rows
                                     : dense.rows == rows && dense.cols == right.rows;
    return fits && right.cols == cols;
  }

  // Returns rows [begin, end), which it may write to `scratch`.
  Dense<const T> part(Index begin, Index end, T* scratch) const;

  // Cuts the rows into tasks of `most` rows, or of fewer where sparse rows are long.
  std::vector<Index> cuts(Index rows, Index most) const;
};

}  // namespace matfac
