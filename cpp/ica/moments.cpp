#include "ica/moments.hpp"

#include <bit>
#include <cmath>

#include "common/parallel.hpp"
#include "products/kernels.hpp"
#include "products/packets.hpp"

namespace matfac {
namespace {

constexpr Index kTaskTiles = 4;
constexpr Index kRound = 64;  // tasks whose partial sums are held at once
constexpr int kGroup = 4;     // sources that are correlated together, to reuse each load
constexpr int kPartners = kRegisters / 8;

template <class T>
struct Fraction {
  T above, below;
};

// exp(-2 size) to working precision: a power of two times a Padé approximant of the rest. It is
// left as a fraction, so that tanh takes one division.
template <class T>
EIGEN_ALWAYS_INLINE Fraction<T> decay(T size) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  using Limits = std::numeric_limits<T>;
  // Adding this rounds to an integer, and leaves it in the lowest bits as a biased exponent.
  constexpr T kShift = (Bits{3} << (Limits::digits - 2)) + (Limits::max_exponent - 1);
  const T exponent = -2 * (size < 20 ? size : 20);
  const T shifted = exponent * T(1.4426950408889634) + kShift;
  const T r = exponent - (shifted - kShift) * T(0.6931471805599453), s = r * r;
  T even = 1 + s * T(1. / 10), odd = T(1. / 2) + s * T(1. / 120);
  if constexpr (sizeof(T) == 8) {
    even = 1 + s * (5. / 44 + s * (1. / 792 + s * (1. / 665280)));
    odd = 1. / 2 + s * (1. / 66 + s * (1. / 15840));
  }
  const T power = std::bit_cast<T>(std::bit_cast<Bits>(shifted) << (Limits::digits - 1));
  return {power * (even + r * odd), even - r * odd};
}

// Writes ρ'(y) for a tile of one source, and adds to its own moments. With e = exp(-2|y|),
// tanh|y| = (1 - e) / (1 + e) and ln cosh y = |y| + ln((1 + e) / 2); one logarithm serves a product
// of many such factors. Zeros add nothing to any sum.
template <class T>
void score(const T* source, bool is_sub, T* scores, double* sums) {
  const T flat = is_sub, sign = 1 - 2 * flat;
  Line<T> sizes = Line<T>::Zero(), squares = sizes, tanh_squares = sizes, curved = sizes;
  Line<T> above = Line<T>::Ones(), below = above;
  static_assert(kSignalTile / kLine<T> <= 64, "a longer product could underflow");
  for (Index at = 0; at < kSignalTile; at += kLine<T>) {
#pragma omp simd
    for (Index lane = 0; lane < kLine<T>; ++lane) {
      const T y = source[at + lane], size = std::abs(y);
      const auto e = decay(size);
      const T tanh = (e.below - e.above) / (e.below + e.above);
      above.data()[lane] *= (e.below + e.above) / 2;
      below.data()[lane] *= e.below;
      sizes.data()[lane] += size;
      squares.data()[lane] += y * y;
      tanh_squares.data()[lane] += tanh * tanh;
      curved.data()[lane] += y * y * (1 - flat - sign * (tanh * tanh));
      scores[at + lane] = flat * y + sign * std::copysign(tanh, y);
    }
  }
  sums[kLogCosh] += (sizes + (above / below).log()).sum();
  sums[kSquare] += squares.sum();
  sums[kTanhSquare] += tanh_squares.sum();
  sums[kCurvedSquare] += curved.sum();
}

// Turns ρ'(y) into ρ''(y).
template <class T>
void differentiate(const T* source, bool is_sub, T* scores) {
  for (Index t = 0; t < kSignalTile; ++t) {
    const T tanh = is_sub ? source[t] - scores[t] : scores[t];
    scores[t] = is_sub ? tanh * tanh : 1 - tanh * tanh;
  }
}

// The work on one tile. Its rows are filled up with zeros to whole groups.
template <class T>
class Tile {
 public:
  explicit Tile(Index padded)
      : sources_(padded * kSignalTile), paired_(sources_.size()), scores_(kGroup * kSignalTile) {}

  void add(Dense<const T> signals, Dense<const T> unmixing, Span<const uint8_t> is_sub,
           Pairing pairing, Dense<double> sums) {
    const Index k = signals.rows;
    const bool is_curved = pairing == Pairing::kCurvatures;
    multiply_block<T>(unmixing, signals, {sources_.data(), k, kSignalTile, kSignalTile});
    for (Index t = 0; is_curved && t < k * kSignalTile; ++t) paired_[t] = sources_[t] * sources_[t];
    for (Index first = 0; first < k; first += kGroup) {
      for (Index i = first; i < std::min(k, first + kGroup); ++i) {
        T *source = &sources_[i * kSignalTile], *scores = &scores_[(i - first) * kSignalTile];
        score(source, is_sub[i], scores, sums.row(i) + sums.rows);
        if (is_curved) differentiate(source, is_sub[i], scores);
      }
      for (Index j = 0; j < k; j += kPartners) {
        correlate(&(is_curved ? paired_ : sources_)[j * kSignalTile], sums.row(first) + j,
                  sums.stride);
      }
    }
  }

 private:
  // sums[i, j] += scores_[i] · partners[j]
  void correlate(const T* partners, double* sums, Index stride) const {
    Packet<T> dots[kGroup][kPartners] = {};
    for (Index t = 0; t < kSignalTile; t += kLanes<T>) {
      for (int i = 0; i < kGroup; ++i) {
        const auto left = load(&scores_[i * kSignalTile + t]);
        for (int j = 0; j < kPartners; ++j)
          dots[i][j] = pmadd(left, load(partners + j * kSignalTile + t), dots[i][j]);
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kGroup; ++i) {
      for (int j = 0; j < kPartners; ++j)
        sums[i * stride + j] += Eigen::internal::predux(dots[i][j]);
    }
  }

  AlignedVector<T> sources_, paired_, scores_;
};

}  // namespace

template <class T>
void source_moments(Signals<T> signals, Dense<const T> unmixing, Span<const uint8_t> is_sub,
                    Pairing pairing, Dense<double> moments, int threads) {
  const Index k = signals.size, n_tiles = ceil_div(signals.count, kSignalTile);
  require(signals.tiles.rows == n_tiles * k && signals.tiles.cols == kSignalTile &&
              unmixing.rows == k && unmixing.cols == k && is_sub.size == k && moments.rows == k &&
              moments.cols == k + kOwnMoments,
          "the unmixing matrix or the moments do not match the signals");
  const Index padded = ceil_div(k, kGroup) * kGroup, width = padded + kOwnMoments;
  for (Index i = 0; i < k; ++i) std::fill_n(moments.row(i), moments.cols, 0);
  for (Index start = 0; start < n_tiles; start += kRound * kTaskTiles) {
    std::vector<std::vector<double>> parts(std::min(kRound, ceil_div(n_tiles - start, kTaskTiles)));
    parallel_for(
        std::ssize(parts), threads, [&] { return Tile<T>(padded); },
        [&](Index task, Tile<T>& tile) {
          parts[task].resize(padded * width);
          const Index begin = start + task * kTaskTiles;
          for (Index at = begin; at < std::min(n_tiles, begin + kTaskTiles); ++at) {
            tile.add(signals.tiles.slice(at * k, (at + 1) * k), unmixing, is_sub, pairing,
                     {parts[task].data(), padded, width, width});
          }
        });
    for (const auto& part : parts) {
      for (Index i = 0; i < k; ++i) {
        for (Index j = 0; j < moments.cols; ++j)
          moments.row(i)[j] += part[i * width + (j < k ? j : j - k + padded)] / signals.count;
      }
    }
  }
}

#define MATFAC_INSTANTIATE(T)                                                            \
  template void source_moments(Signals<T>, Dense<const T>, Span<const uint8_t>, Pairing, \
                               Dense<double>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
