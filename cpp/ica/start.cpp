#include "ica/start.hpp"

#include <cmath>

#include "common/random.hpp"
#include "products/kernels.hpp"
#include "products/packets.hpp"
#include "products/products.hpp"

namespace matfac {
namespace {

constexpr double kLikelyScale = 1.4;  // either density fits a Gaussian best at about this deviation
constexpr Index kLeastSample = 2048, kSampledOneIn = 32;
constexpr Index kSharedCells = 1 << 16;  // a pass over fewer ends before a second thread wakes
constexpr int kMostTurns = 30, kMostSampleSteps = 8, kMostPolarSteps = 60;
constexpr double kSmallTurn = 1e-3;  // 1 - cos of the largest angle

// k by k, in rows of whole cache lines.
class Square {
 public:
  explicit Square(Index k) : k_(k), stride_(ceil_div(k, kLine<double>) * kLine<double>) {
    cells_.resize(k * stride_);
  }

  Dense<double> lines() { return {cells_.data(), k_, stride_, stride_}; }
  Dense<double> view() { return band(lines(), 0, k_); }
  auto matrix() { return as_matrix(view()); }

  Square times(Square& right, int threads) {
    Square product(k_);
    dense_times<double>(view(), right.lines(), product.lines(), false, threads);
    return product;
  }

  Square transposed() {
    Square result(k_);
    result.matrix() = matrix().transpose();
    return result;
  }

 private:
  Index k_, stride_;
  std::vector<double> cells_;
};

// The orthogonal factor of x, by Newton and Schulz: x ← x (3 I - xᵀx) / 2 takes each singular
// value in (0, 1] to 1. A singular x has no such factor, and gives the identity.
Square nearest_rotation(Square x, int threads) {
  x.matrix() /= x.matrix().norm();
  for (int step = 0; step < kMostPolarSteps; ++step) {
    Square factor = x.transposed().times(x, threads);
    const double shortfall = factor.view().rows - factor.matrix().trace();
    factor.matrix() *= -0.5;
    factor.matrix().diagonal().array() += 1.5;
    x = x.times(factor, threads);
    if (shortfall < 1e-4) return x;
  }
  x.matrix().setIdentity();
  return x;
}

// `count` samples, drawn with replacement into `cells`.
template <class T>
Signals<T> sample_of(Signals<T> all, Index count, Random& random, AlignedVector<T>& cells) {
  const Index k = all.size, rows = ceil_div(count, kSignalTile) * k;
  cells.resize(rows * kSignalTile);
  const Dense<T> tiles{cells.data(), rows, kSignalTile, kSignalTile};
  for (Index to = 0; to < count; ++to) {
    const Index from = random.bits() % all.count;
    for (Index i = 0; i < k; ++i) {
      tiles.row(to / kSignalTile * k + i)[to % kSignalTile] =
          all.tiles.row(from / kSignalTile * k + i)[from % kSignalTile];
    }
  }
  return {tiles, k, count};
}

// Hyvärinen's rule for a rotation W: W ← (E[tanh(y) yᵀ] - E[sech² y] E[y yᵀ]) W, then the nearest
// rotation. The bracket's diagonal is above 0 for sub-Gaussian sources.
template <class T>
void turn_to_sources(Signals<T> signals, bool extended, Random& random, Unmixing out, int threads) {
  const Index k = signals.size;
  const auto measure = [&](Square& unmixing, bool are_sub) {
    const std::vector<uint8_t> is_sub(k, are_sub);
    const Matrix<T> weights = unmixing.matrix().cast<T>();
    Matrix<double> moments(k, k + kOwnMoments);
    source_moments<T>(signals, {weights.data(), k, k, k}, {is_sub.data(), k}, Pairing::kScores,
                      {moments.data(), k, moments.cols(), moments.cols()}, threads);
    return moments;
  };
  Square rotation(k), covariance(k), relative(k);
  for (Index i = 0; i < k; ++i)
    std::generate_n(rotation.view().row(i), k, [&] { return random.normal(); });
  rotation = nearest_rotation(rotation, threads);
  Matrix<double> moments = measure(rotation, false);
  covariance.matrix() = (moments + measure(rotation, true)).leftCols(k);  // the two ρ' add up to y
  for (int turns = 1;; ++turns) {
    const Vector<double> sech_squares = 1 - moments.col(k + kTanhSquare).array();
    relative.matrix() = moments.leftCols(k) - sech_squares.asDiagonal() * covariance.matrix();
    Square turn = nearest_rotation(relative, threads), back = turn.transposed();
    rotation = turn.times(rotation, threads);
    if (turns == kMostTurns || turn.matrix().diagonal().cwiseAbs().minCoeff() >= 1 - kSmallTurn)
      break;
    covariance = turn.times(covariance, threads).times(back, threads);
    moments = measure(rotation, false);
  }
  as_matrix(out.matrix) = kLikelyScale * rotation.matrix();
  for (Index i = 0; i < k; ++i) out.is_sub[i] = extended && relative.matrix()(i, i) > 0;
}

}  // namespace

template <class T>
void start_unmixing(Signals<T> signals, bool extended, uint64_t seed, Unmixing out, int threads) {
  const Index k = signals.size;
  out.require_size(k);
  const Index wanted = std::max({kLeastSample, 5 * k * k, signals.count / kSampledOneIn});
  Random random(seed);
  AlignedVector<T> cells;
  const auto sample =
      signals.count > 2 * wanted ? sample_of(signals, wanted, random, cells) : signals;
  if (sample.count * k < kSharedCells) threads = 1;
  turn_to_sources(sample, extended, random, out, threads);
  if (signals.count <= 8 * wanted) return;
  Infomax<T> on_sample(sample, out, extended, threads);
  for (int step = 0; step < kMostSampleSteps; ++step) {
    if (on_sample.step().second <= 1 / std::sqrt(wanted)) break;
  }
}

template void start_unmixing(Signals<float>, bool, uint64_t, Unmixing, int);
template void start_unmixing(Signals<double>, bool, uint64_t, Unmixing, int);

}  // namespace matfac
