#include "ica/infomax.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace matfac {
namespace {

constexpr size_t kMemory = 20;  // steps that L-BFGS remembers
constexpr double kLeastCurvature = 0.01;
constexpr int kHalvings = 12;
constexpr int kRefresh = 8;  // passes between measurements of dependence; independence needs fewer
constexpr int kMostSwitches = 4;  // a nearly Gaussian source could swap densities for ever

void add_multiple(double weight, const double* from, Index size, double* to) {
  for (Index j = 0; j < size; ++j) to[j] += weight * from[j];
}

// ln|det| of a k by k matrix, by elimination with partial pivoting.
double log_determinant(std::valarray<double> matrix, Index k) {
  double sum = 0;
  for (Index j = 0; j < k; ++j) {
    double *const top = &matrix[j * k + j], *pivot = top;
    for (Index i = 1; i < k - j; ++i) {
      if (std::abs(top[i * k]) > std::abs(*pivot)) pivot = top + i * k;
    }
    if (pivot != top) std::swap_ranges(top, top + k - j, pivot);
    sum += std::log(std::abs(*top));
    for (Index i = 1; i < k - j; ++i) add_multiple(-top[i * k] / *top, top, k - j, top + i * k);
  }
  return sum;
}

}  // namespace

template <class T>
Infomax<T>::Infomax(Signals<T> signals, Unmixing unmixing, bool extended, int threads)
    : signals_(signals),
      out_(unmixing),
      size_(signals.size),
      threads_(threads),
      switches_left_(size_, kMostSwitches * extended),
      dependence_(1.0, size_ * size_) {
  out_.require_size(size_);
  at_ = point_at(Square(out_.matrix.data, size_ * size_));
}

template <class T>
std::pair<double, double> Infomax<T>::step() {
  if (++passes_ % kRefresh == 0) measure_dependence();
  if (!descend() && !secants_.empty()) {
    secants_.clear();
    descend();
  }
  if (switch_densities()) {
    secants_.clear();
    at_ = point_at(at_.unmixing);
  }
  std::copy(begin(at_.unmixing), end(at_.unmixing), out_.matrix.data);
  std::copy(begin(at_.variances), end(at_.variances), out_.variances.data);
  return {at_.loss, std::abs(at_.gradient).max()};
}

template <class T>
std::valarray<double> Infomax<T>::measure(const Square& unmixing, Pairing pairing) const {
  const Index k = size_, width = k + kOwnMoments;
  const std::vector<T> weights(begin(unmixing), end(unmixing));
  std::valarray<double> moments(k * width);
  source_moments<T>(signals_, {weights.data(), k, k, k}, out_.is_sub, pairing,
                    {&moments[0], k, width, width}, threads_);
  return moments;
}

template <class T>
auto Infomax<T>::point_at(Square unmixing) const -> Point {
  const Index k = size_;
  for (double& weight : unmixing) weight = static_cast<T>(weight);  // as the kernel will see it
  const auto moments = measure(unmixing, Pairing::kScores);
  const std::valarray<double> each(k);
  Point point{unmixing, Square(k * k), each, each, each, -log_determinant(unmixing, k)};
  for (Index i = 0; i < k; ++i) {
    const double *row = &moments[i * (k + kOwnMoments)], *own = row + k;
    for (Index j = 0; j < k; ++j) point.gradient[i * k + j] = row[j] - (i == j);
    point.variances[i] = own[kSquare];
    point.curvatures[i] = out_.is_sub[i] ? own[kTanhSquare] : 1 - own[kTanhSquare];
    point.curved_squares[i] = own[kCurvedSquare];
    point.loss += out_.is_sub[i] ? own[kSquare] / 2 - own[kLogCosh] : own[kLogCosh];
  }
  return point;
}

template <class T>
void Infomax<T>::measure_dependence() {
  constexpr double kQuiet = 1e-3;  // gives a silent source a dependence of 1
  const auto moments = measure(at_.unmixing, Pairing::kCurvatures);
  for (Index i = 0; i < size_; ++i) {
    for (Index j = 0; j < size_; ++j) {
      dependence_[i * size_ + j] = (moments[i * (size_ + kOwnMoments) + j] + kQuiet) /
                                   (at_.curvatures[i] * at_.variances[j] + kQuiet);
    }
  }
}

// Applies the inverse of a Hessian that couples D_ij with D_ji alone, by [[h_ij, 1], [1, h_ji]]
// with h_ij = E[ρ''_i y_j²].
template <class T>
auto Infomax<T>::newton(const Square& gradient) const -> Square {
  const Index k = size_;
  Square step(k * k);
  for (Index i = 0; i < k; ++i) {
    step[i * k + i] = gradient[i * k + i] / (1 + at_.curved_squares[i]);
    for (Index j = 0; j < i; ++j) {
      const Index ij = i * k + j, ji = j * k + i;
      double h_ij = at_.curvatures[i] * at_.variances[j] * dependence_[ij];
      double h_ji = at_.curvatures[j] * at_.variances[i] * dependence_[ji];
      const double least = (h_ij + h_ji - std::hypot(h_ij - h_ji, 2.0)) / 2;
      const double lift = std::max(kLeastCurvature - least, 0.0);
      h_ij += lift, h_ji += lift;
      step[ij] = (h_ji * gradient[ij] - gradient[ji]) / (h_ij * h_ji - 1);
      step[ji] = (h_ij * gradient[ji] - gradient[ij]) / (h_ij * h_ji - 1);
    }
  }
  return step;
}

template <class T>
auto Infomax<T>::inverse_hessian(Square gradient) const -> Square {
  std::vector<double> weights(secants_.size());
  for (size_t n = secants_.size(); n--;) {
    weights[n] = (secants_[n].step * gradient).sum() / secants_[n].product;
    gradient -= weights[n] * secants_[n].change;
  }
  Square result = newton(gradient);
  for (size_t n = 0; const auto& [step, change, product] : secants_)
    result += (weights[n++] - (change * result).sum() / product) * step;
  return result;
}

// Takes the longest of a series of halved steps that does not raise the loss.
template <class T>
bool Infomax<T>::descend() {
  const Index k = size_;
  const double ceiling = at_.loss + std::sqrt(k) * std::numeric_limits<T>::epsilon();
  Square step = inverse_hessian(at_.gradient);
  step /= -std::max(1.0, std::abs(step).max());
  for (int halving = 0; halving < kHalvings; ++halving, step /= 2.0) {
    Square moved = at_.unmixing;
    for (Index ij = 0; ij < k * k; ++ij)
      add_multiple(step[ij], &at_.unmixing[ij % k * k], k, &moved[ij - ij % k]);
    Point trial = point_at(std::move(moved));
    if (!(trial.loss <= ceiling)) continue;
    const Square change = trial.gradient - at_.gradient;
    if (const double product = (step * change).sum(); product > 0) {
      if (secants_.size() == kMemory) secants_.pop_front();
      secants_.push_back({step, change, product});
    }
    at_ = std::move(trial);
    return true;
  }
  return false;
}

// A density suits its source while E[ρ''] E[y²] exceeds E[ρ' y], and else the other one does.
template <class T>
bool Infomax<T>::switch_densities() {
  bool switched = false;
  for (Index i = 0; i < size_; ++i) {
    const double margin = at_.curvatures[i] * at_.variances[i] - at_.gradient[i * size_ + i] - 1;
    if (margin >= 0 || switches_left_[i] == 0) continue;
    out_.is_sub[i] ^= 1;
    --switches_left_[i];
    switched = true;
  }
  return switched;
}

template class Infomax<float>;
template class Infomax<double>;

}  // namespace matfac
