#pragma once

#include "common/views.hpp"

namespace matfac {

// One of `dense` and `sparse` is given. Sparse points have their origin at zero.
template <class T>
struct Points {
  Dense<const T> dense;
  Csr<T> sparse;
  Span<const T> origin;
  Span<const double> weights;
  Span<const double> norms;  // |x - origin|²

  Index rows() const { return sparse.offsets ? sparse.rows : dense.rows; }
  Index cols() const { return sparse.offsets ? sparse.cols : dense.cols; }
};

}  // namespace matfac
