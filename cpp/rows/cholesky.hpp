// A = UᵀU for a row's normal matrix, in place in its upper triangle.
#pragma once

#include "products/packets.hpp"

namespace matfac {

// Factors A + damping·I, and returns false at a pivot that is not above `floor`.
template <class T>
bool factor_cholesky(Dense<T> a, T damping, T floor) {
  for (Index i = 0; i < a.rows; ++i) {
    T* const row = a.row(i);
    row[i] += damping;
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
    if (!(row[i] > floor)) return false;
    const T scale = 1 / std::sqrt(row[i]);
    for (Index d = first; d < a.cols; ++d) row[d] = d < i ? 0 : scale * row[d];
  }
  return true;
}

// v ← U⁻ᵀ v
template <class T>
void solve_lower(Dense<T> u, T* v) {
  for (Index i = 0; i < u.rows; ++i) {
    const T* const row = u.row(i);
    const T value = v[i] /= row[i];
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
    v[i] = (v[i] - known) / row[i];
  }
}

}  // namespace matfac
