// A = UᵀU for a row's normal matrix, in place in its upper triangle.
#pragma once

#include <limits>

#include "products/packets.hpp"

namespace matfac {

// A pivot that rounding could explain marks a free direction: that row of U becomes zero, and the
// solves below give zero there. Entries left of the diagonal become zero within its cache line.
template <class T>
void factor_cholesky(Dense<T> a) {
  const T noise = 2 * (a.rows + 8) * std::numeric_limits<T>::epsilon();
  for (Index i = 0; i < a.rows; ++i) {
    T* const row = a.row(i);
    const T floor = noise * row[i];
    const Index first = i - i % kLine<T>;
    // row -= Σ_{p<i} U_pi U_p, in two sums that do not wait for each other.
    for (Index d = first; d < a.cols; d += kLanes<T>) {
      Packet<T> even = broadcast(T{0}), odd = even;
      for (Index p = 0; p < i; p += 2) {
        even = pmadd(broadcast(a.row(p)[i]), load(a.row(p) + d), even);
        if (p + 1 < i) odd = pmadd(broadcast(a.row(p + 1)[i]), load(a.row(p + 1) + d), odd);
      }
      pstoreu(row + d, Eigen::internal::psub(load(row + d), padd(even, odd)));
    }
    const T scale = row[i] > floor ? 1 / std::sqrt(row[i]) : 0;
    for (Index d = first; d < a.cols; ++d) row[d] = d < i ? 0 : scale * row[d];
  }
}

// v ← U⁻ᵀ v
template <class T>
void solve_lower(Dense<T> u, T* v) {
  for (Index i = 0; i < u.rows; ++i) {
    const T* const row = u.row(i);
    const T value = v[i] = row[i] > 0 ? v[i] / row[i] : 0;
    for (Index d = i + 1; d < u.rows; ++d) v[d] -= value * row[d];
  }
}

// v ← U⁻¹ v
template <class T>
void solve_upper(Dense<T> u, T* v) {
  for (Index i = u.rows - 1; i >= 0; --i) {
    const T* const row = u.row(i);
    const Index rest = u.rows - i - 1;
    const T known = as_vector(row + i + 1, rest).dot(as_vector(v + i + 1, rest));
    v[i] = row[i] > 0 ? (v[i] - known) / row[i] : 0;
  }
}

}  // namespace matfac
