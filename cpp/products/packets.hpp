// Eigen's SIMD packets, for kernels that keep a panel of a row in registers.
#pragma once

#include <algorithm>
#include <vector>

#include "common/eigen.hpp"

namespace matfac {

template <class T>
using Packet = typename Eigen::internal::packet_traits<T>::type;
template <class T>
inline constexpr Index kLanes = Eigen::internal::packet_traits<T>::size;
// Elements in a cache line. Padded rows hold whole lines, and so whole packets.
template <class T>
inline constexpr Index kLine = 64 / sizeof(T);

// The argument of Eigen::internal::ptranspose. GCC warns that a packet's attributes are dropped.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
template <class T>
struct PacketSquare : Eigen::internal::PacketBlock<Packet<T>, kLanes<T>> {};
#pragma GCC diagnostic pop

// One cache line, for formulas that apply to each element.
template <class T>
using Line = Eigen::Array<T, kLine<T>, 1>;
template <class T>
using AlignedVector = std::vector<T, Eigen::aligned_allocator<T>>;

template <class T>
EIGEN_ALWAYS_INLINE auto line_at(T* data) {
  return Eigen::Map<ConstLike<T, Line<std::remove_const_t<T>>>>(data);
}

// base^exponent for positive bases, in far less code and time than Eigen's exact pow.
template <class T>
EIGEN_DONT_INLINE Line<T> power(const Line<T>& base, T exponent) {
  return (base.log() * exponent).exp();
}

#if defined(EIGEN_VECTORIZE_AVX512) || EIGEN_ARCH_ARM64
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

using Eigen::internal::padd, Eigen::internal::pmadd, Eigen::internal::pmul,
    Eigen::internal::pstoreu;

template <class T>
EIGEN_ALWAYS_INLINE Packet<T> load(const T* data) {
  return Eigen::internal::ploadu<Packet<T>>(data);
}

template <class T>
EIGEN_ALWAYS_INLINE Packet<T> broadcast(T value) {
  return Eigen::internal::pset1<Packet<T>>(value);
}

// Cuts `width` elements into near-equal panels of at most Most packets, and calls
// body.template operator()<Packets>(first element) for each.
template <class T, int Most, class Body>
EIGEN_ALWAYS_INLINE void for_each_panel(Index width, Body&& body) {
  for (Index first = 0, left = width / kLanes<T>; left > 0;) {
    const Index packets = left <= Most ? left : ceil_div(left, ceil_div(left, Most));
    [&]<int... Less>(std::integer_sequence<int, Less...>) {
      ((packets == Less + 1 && (body.template operator()<Less + 1>(first), true)) || ...);
    }(std::make_integer_sequence<int, Most>());
    first += packets * kLanes<T>;
    left -= packets;
  }
}

}  // namespace matfac
