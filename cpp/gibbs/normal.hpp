// Normal draws, sixteen at a time.
#pragma once

#include "common/eigen.hpp"
#include "common/random.hpp"

namespace matfac {

// One cache line of floats. The sampler's rows are padded to whole lanes.
inline constexpr Index kLane = 16;
using Lane = Eigen::Array<float, kLane, 1>;

inline auto lane_at(float* data) { return Eigen::Map<Lane>(data); }
inline auto lane_at(const float* data) { return Eigen::Map<const Lane>(data); }

// Standard normals, by Box and Muller.
[[gnu::flatten]] inline Lane normal_lane(Random& random) {
  Lane first, second;
  for (Index i = 0; i < kLane; ++i) {
    const uint64_t bits = random.bits();
    first[i] = static_cast<float>(static_cast<int32_t>(bits >> 33) | 1) * 0x1p-31f;
    second[i] = static_cast<float>(static_cast<int32_t>(bits)) * 0x1p-31f;
  }
  return (-2 * first.log()).max(0.f).sqrt() * (std::numbers::pi_v<float> * second).cos();
}

}  // namespace matfac
