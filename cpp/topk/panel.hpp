// A panel holds a few vector registers' width of items, one to a column. Its rows are their norms,
// their biases, and then each coordinate of their factors.
#pragma once

#include <array>
#include <cmath>

#include "common/eigen.hpp"

namespace matfac::panel {

namespace simd = Eigen::internal;
using Packet = simd::packet_traits<float>::type;

inline constexpr int kLanes = simd::packet_traits<float>::size;
// The sums of kUsers users by kPackets packets fill three quarters of the registers.
inline constexpr int kPackets = EIGEN_ARCH_DEFAULT_NUMBER_OF_REGISTERS >= 32 ? 4 : 2;
inline constexpr int kUsers = 6;
inline constexpr int kWidth = kLanes * kPackets;
inline constexpr Index kNormRow = 0, kBiasRow = 1, kFactorRows = 2;

using Mask = uint64_t;  // one bit for each column
static_assert(kWidth <= 64);

inline Packet load(const float* panel, Index row, int packet) {
  return simd::pload<Packet>(panel + row * kWidth + packet * kLanes);
}

// One number for each column.
struct Scores {
  Packet packets[kPackets];

  EIGEN_ALWAYS_INLINE bool any_reaches(float cutoff) const {
    Packet best = packets[0];
    for (int i = 1; i < kPackets; ++i) best = simd::pmax(best, packets[i]);
    return simd::predux_any(simd::pcmp_le(simd::pset1<Packet>(cutoff), best));
  }

  EIGEN_ALWAYS_INLINE void store(float* values) const {
    for (int i = 0; i < kPackets; ++i) simd::pstoreu(values + i * kLanes, packets[i]);
  }
};

// bias + user_norm·|q|
EIGEN_ALWAYS_INLINE Scores bounds(const float* panel, float user_norm) {
  Scores result;
  for (int i = 0; i < kPackets; ++i) {
    result.packets[i] = simd::pmadd(simd::pset1<Packet>(user_norm), load(panel, kNormRow, i),
                                    load(panel, kBiasRow, i));
  }
  return result;
}

// bias + p·q, for each of a few users.
template <int Users>
EIGEN_ALWAYS_INLINE std::array<Scores, Users> multiply(const float* panel, Index rank,
                                                       const float* const* factors) {
  std::array<Scores, Users> sums;
#pragma GCC unroll 8
  for (int u = 0; u < Users; ++u) {
    for (int i = 0; i < kPackets; ++i) sums[u].packets[i] = load(panel, kBiasRow, i);
  }
  for (Index k = 0; k < rank; ++k) {
#pragma GCC unroll 8
    for (int u = 0; u < Users; ++u) {
      const Packet weight = simd::pset1<Packet>(factors[u][k]);
      for (int i = 0; i < kPackets; ++i) {
        Packet& sum = sums[u].packets[i];
        sum = simd::pmadd(weight, load(panel, kFactorRows + k, i), sum);
      }
    }
  }
  return sums;
}

// The columns whose value is at least `cutoff`. Words of 32 bits let the compiler vectorise this.
inline Mask reaching(const float* values, float cutoff) {
  constexpr int kWord = std::min(kWidth, 32);
  static constexpr auto kBits = [] {
    std::array<uint32_t, kWord> bits;
    for (int j = 0; j < kWord; ++j) bits[j] = 1u << j;
    return bits;
  }();
  Mask mask = 0;
  for (int first = 0; first < kWidth; first += kWord) {
    uint32_t word = 0;
#pragma GCC unroll 1
    for (int j = 0; j < kWord; ++j) word |= kBits[j] & -uint32_t{values[first + j] >= cutoff};
    mask |= Mask{word} << first;
  }
  return mask;
}

// Summed in double, where the squares of floats neither overflow nor vanish.
inline float norm_of(const float* factors, Index rank) {
  return static_cast<float>(as_vector(factors, rank).cast<double>().norm());
}

}  // namespace matfac::panel
