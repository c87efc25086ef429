// The update of maximum-margin factorization, for ratings that are levels 0, 1, 2...
//   loss = Σ_r h(T_r·(θ_r - score)),  T_r = +1 if r ≥ the level, else -1
// h is the smooth hinge, with h′(z) = clip(z - 1, -1, 0), and θ are the user's thresholds.
#pragma once

#include "sgd/losses.hpp"
#include "sgd/step.hpp"

namespace matfac::sgd {

// All thresholds of a user fit in one cache line. Unused ones lie far above every score.
class Hinges {
 public:
  explicit Hinges(const Band& users)
      : own_(users.thresholds), shared_(Eigen::Map<const Lanes>(users.shared_thresholds)) {}

  EIGEN_ALWAYS_INLINE Eigen::Map<Lanes> own(Entry entry) const {
    return Eigen::Map<Lanes>(own_ + entry.user() * kLanes);
  }

  // Returns each threshold's part of the error term, -½ ∂loss/∂score, and adds to `losses`.
  EIGEN_ALWAYS_INLINE Lanes errors(Entry entry, float score, Lanes& losses) const {
    const Lanes signs = (2 * (ranks_ - entry.value) + 1).min(1.0f).max(-1.0f);
    const Lanes shortfalls = (1 - signs * (shared_ + own(entry) - score)).max(0.0f);
    const Lanes slopes = shortfalls.min(1.0f);
    losses += slopes * (shortfalls - 0.5f * slopes);
    return -0.5f * signs * slopes;
  }

 private:
  float* const own_;
  const Lanes shared_, ranks_ = Lanes::LinSpaced(0, kLanes - 1);
};

// A user's own thresholds move at the rates of their bias.
template <int Width>
void update_ordinal(const Cell& cell, const Rule& rule, Random&, Totals& totals) {
  Stepper<Width, true> stepper(cell, rule);
  const Hinges hinges(cell.users);
  Lanes losses = Lanes::Zero();
  stepper.learn(cell.learned, [&](Entry entry) {
    const Lanes errors = hinges.errors(entry, stepper.score(entry.item()), losses);
    const Rates rates = cell.users.rates[entry.user()];
    hinges.own(entry) = rates.bias_keep * hinges.own(entry) - rates.bias_gain * errors;
    stepper.push(entry.item(), errors.sum());
  });
  totals.loss += losses.sum();
  totals.count += cell.learned.size;

  for (const Entry entry : cell.held) {
    stepper.select(entry.user());
    const float error = hinges.errors(entry, stepper.score(entry.item()), losses).sum();
    totals.held_squared_error += error * error;
  }
  totals.held_count += cell.held.size;
}

inline CellUpdate choose_ordinal(const Rows& users) {
  require(users.thresholds.rows == users.factors.rows && users.thresholds.stride == kLanes &&
              users.shared_thresholds.size == kLanes,
          "the ordinal loss needs a cache line of thresholds for each user");
  return users.factors.cols == 64 ? update_ordinal<64> : update_ordinal<Eigen::Dynamic>;
}

}  // namespace matfac::sgd
