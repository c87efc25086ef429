#include "spectral/moments.hpp"

#include "common/eigen.hpp"
#include "common/parallel.hpp"

namespace matfac {
namespace {

constexpr Index kTile = 512;   // samples that stay in cache from one product to the other
constexpr Index kTask = 2048;  // samples of one task
constexpr Index kRound = 128;  // tasks whose partial sums are held at once
constexpr int kSources = 4;    // sources worked on together, to reuse each load of a signal
constexpr Index kRowGap = 16;  // keeps the rows of a tile off the same cache sets

// A tile of samples. Signals are padded with zeros, which add nothing to any sum.
template <class T>
class Tile {
  static constexpr int kLanes = Eigen::internal::packet_traits<T>::size;
  using Lanes = Eigen::Array<T, kLanes, 1>;
  using Pair = Eigen::Array<T, 2 * kLanes, 1>;

 public:
  explicit Tile(const Matrix<T>& unmixing)
      : unmixing_(unmixing),
        signals_(Matrix<T>::Zero(unmixing.rows(), kTile + kRowGap)),
        sources_(kSources, kTile + kRowGap) {}

  void add(Dense<const T> signals, Index begin, Index count, Matrix<double>& sums) {
    const Index k = signals.rows;
    for (Index j = 0; j < k; ++j) {
      std::fill(std::copy_n(signals.row(j) + begin, count, &signals_(j, 0)), &signals_(j, kTile),
                0);
    }
    for (Index first = 0; first < k; first += kSources) {
      unmix(first, k);
      for (Index i = first; i < std::min(k, first + kSources); ++i) {
        squash(&sources_(i - first, 0), &sums(i, sums.cols() - 3));
      }
      correlate(first, k, sums);
    }
  }

 private:
  // y = unmixing · x, for the sources from `first`.
  void unmix(Index first, Index k) {
    for (Index t = 0; t < kTile; t += 2 * kLanes) {
      Pair y[kSources];
      for (Pair& source : y) source.setZero();
      for (Index j = 0; j < k; ++j) {
        const Pair x = Pair::Map(&signals_(j, t));
        for (int i = 0; i < kSources; ++i) y[i] += unmixing_(first + i, j) * x;
      }
      for (int i = 0; i < kSources; ++i) Pair::Map(&sources_(i, t)) = y[i];
    }
  }

  // Replaces y by tanh y. With e = exp(-2|y|), tanh|y| = (1 - e) / (1 + e) and
  // ln cosh y = |y| + ln((1 + e) / 2); one logarithm serves a product of many such factors.
  static void squash(T* source, double* sums) {
    constexpr Index kFactors = 64;
    constexpr Index kRun = std::min(kTile, kFactors * kLanes);
    for (T* run = source; run < source + kTile; run += kRun) {
      Lanes sizes = Lanes::Zero(), squares = sizes, weighted = sizes, product = Lanes::Ones();
      for (T* at = run; at < run + kRun; at += kLanes) {
        const Lanes y = Lanes::Map(at), size = y.abs();
        const Lanes e = (-2 * size).exp(), tanh = (1 - e) / (1 + e);
        sizes += size;
        product *= T(0.5) + T(0.5) * e;
        squares += tanh.square();
        weighted += (y * tanh).square();
        Lanes::Map(at) = y.min(tanh).max(-tanh);  // tanh|y| <= |y|, so this gives it y's sign
      }
      sums[0] += (sizes + product.log()).sum();
      sums[1] += squares.sum();
      sums[2] += weighted.sum();
    }
  }

  // sums += tanh(y) xᵀ, for the sources from `first`.
  void correlate(Index first, Index k, Matrix<double>& sums) const {
    for (Index j = 0; j < k; j += 2) {
      Lanes dots[kSources][2];
      for (auto& pair : dots) pair[0] = pair[1] = Lanes::Zero();
      for (Index t = 0; t < kTile; t += kLanes) {
        const Lanes x[] = {Lanes::Map(&signals_(j, t)), Lanes::Map(&signals_(j + 1, t))};
        for (int i = 0; i < kSources; ++i) {
          for (int c = 0; c < 2; ++c) dots[i][c] += Lanes::Map(&sources_(i, t)) * x[c];
        }
      }
      for (int i = 0; i < kSources; ++i) {
        for (int c = 0; c < 2; ++c) sums(first + i, j + c) += dots[i][c].sum();
      }
    }
  }

  const Matrix<T>& unmixing_;
  Matrix<T> signals_, sources_;
};

}  // namespace

template <class T>
void source_moments(Dense<const T> signals, Dense<const T> unmixing, Dense<double> sums,
                    int threads) {
  const Index k = signals.rows, padded = ceil_div(k, kSources) * kSources;
  require(unmixing.rows == k && unmixing.cols == k && sums.rows == k && sums.cols == k + 3,
          "the unmixing matrix or the sums do not match the signals");
  Matrix<T> weights = Matrix<T>::Zero(padded, padded);
  weights.topLeftCorner(k, k) = as_matrix(unmixing);
  Matrix<double> total = Matrix<double>::Zero(padded, padded + 3);
  for (Index start = 0; start < signals.cols; start += kRound * kTask) {
    std::vector<Matrix<double>> parts(std::min(kRound, ceil_div(signals.cols - start, kTask)));
    parallel_for(
        std::ssize(parts), threads, [&] { return Tile<T>(weights); },
        [&](Index task, Tile<T>& tile) {
          parts[task].setZero(padded, padded + 3);
          const Index end = std::min(signals.cols, start + (task + 1) * kTask);
          for (Index begin = start + task * kTask; begin < end; begin += kTile) {
            tile.add(signals, begin, std::min(kTile, end - begin), parts[task]);
          }
        });
    for (const auto& part : parts) total += part;
  }
  as_matrix(sums).leftCols(k) = total.topLeftCorner(k, k);
  as_matrix(sums).rightCols(3) = total.topRightCorner(k, 3);
}

template void source_moments(Dense<const float>, Dense<const float>, Dense<double>, int);
template void source_moments(Dense<const double>, Dense<const double>, Dense<double>, int);

}  // namespace matfac
