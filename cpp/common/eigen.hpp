// Eigen maps over the plain views, and the row widths that kernels are compiled for.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "common/views.hpp"

namespace matfac {

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T, int Width = Eigen::Dynamic>
using Vector = Eigen::Matrix<T, Width, 1>;

// `Plain`, made const if T is.
template <class T, class Plain>
using ConstLike = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;

template <class T>
auto as_matrix(Dense<T> view) {
  using Plain = ConstLike<T, Matrix<std::remove_const_t<T>>>;
  return Eigen::Map<Plain, Eigen::Unaligned, Eigen::OuterStride<>>(
      view.data, view.rows, view.cols, Eigen::OuterStride<>(view.stride));
}

template <int Width = Eigen::Dynamic, class T>
auto as_vector(T* data, Index size) {
  return Eigen::Map<ConstLike<T, Vector<std::remove_const_t<T>, Width>>>(data, size);
}

template <int Width = Eigen::Dynamic, class T>
auto row_of(Dense<T> view, Index i) {
  return as_vector<Width>(view.row(i), view.cols);
}

// Calls body.template operator()<W>() with the W among Widths that equals `width`, or else with
// Eigen::Dynamic. Each listed width is another compiled copy of the body.
template <int... Widths, class Body>
void with_width(Index width, Body&& body) {
  const bool matched = ((width == Widths && (body.template operator()<Widths>(), true)) || ...);
  if (!matched) body.template operator()<Eigen::Dynamic>();
}

// Asks for the cache lines of `count` elements ahead of their use.
template <class T>
inline void prefetch(const T* data, Index count) {
  for (Index i = 0; i < count; i += 64 / sizeof(T)) Eigen::internal::prefetch(data + i);
}

}  // namespace matfac
