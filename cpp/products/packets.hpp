// Eigen's SIMD packets, for kernels that keep a panel of a row in registers.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <numbers>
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

// ln v for positive normal numbers, which spares Eigen's special cases. With v = 2^e·m and m
// within a factor √2 of 1, ln m = 2 artanh s for s = (m - 1) / (m + 1), a quick series.
template <class T>
EIGEN_ALWAYS_INLINE Line<T> logarithm(Line<T> v) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr int kFraction = std::numeric_limits<T>::digits - 1;
  constexpr T kWhole = Bits{1} << kFraction;  // its lowest bits read as an integer
  constexpr T kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr Bits kLow = std::bit_cast<Bits>(std::numbers::sqrt2_v<T> / 2);
#pragma omp simd
  for (Index lane = 0; lane < kLine<T>; ++lane) {
    const Bits bits = std::bit_cast<Bits>(v.data()[lane]) + (std::bit_cast<Bits>(T{1}) - kLow);
    const T e =
        std::bit_cast<T>(bits >> kFraction | std::bit_cast<Bits>(kWhole)) - (kWhole + kBias);
    const T m = std::bit_cast<T>(bits % (Bits{1} << kFraction) + kLow);
    const T s = (m - 1) / (m + 1), z = s * s, w = z * z;
    T series = (2 + T(2. / 3) * z) + w * (T(2. / 5) + T(2. / 7) * z + T(2. / 9) * w);
    if constexpr (sizeof(T) == 8) {
      series += w * w * z * ((2. / 11 + 2. / 13 * z) + w * (2. / 15 + 2. / 17 * z + 2. / 19 * w));
    }
    v.data()[lane] = e * std::numbers::ln2_v<T> + s * series;
  }
  return v;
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
