// Random numbers keyed by what they are for, so that no result depends on which thread drew them.
#pragma once

#include <cmath>
#include <numbers>
#include <utility>

#include "common/views.hpp"

namespace matfac {

// The SplitMix64 output function: a bijection whose every output bit depends on every input bit.
constexpr uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15ULL;

template <class... Keys>
constexpr uint64_t hash_keys(uint64_t seed, Keys... keys) {
  uint64_t state = mix(seed + kGoldenGamma);
  ((state = mix(state + kGoldenGamma + static_cast<uint64_t>(keys))), ...);
  return state;
}

// A stream named by a seed and keys such as the pass and the row.
class Random {
 public:
  template <class... Keys>
  explicit Random(uint64_t seed, Keys... keys) : state_(hash_keys(seed, keys...)) {}

  uint64_t bits() { return mix(state_ += kGoldenGamma); }

  // Uniform on [0, bound), for bound <= 2^32.
  Index below(Index bound) { return static_cast<Index>(((bits() >> 32) * bound) >> 32); }

  // Uniform on the open interval (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  // Standard normal, by Box and Muller.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  template <class T>
  void shuffle(T* items, Index count) {
    for (Index i = count - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }

 private:
  uint64_t state_;
};

}  // namespace matfac
