// The gradient step, written once for every loss.
//
// A user's ratings in a cell are taken together, a few at a time. The user's row p stays in
// registers while each item's row moves, and p then moves by the sum of its gradients:
//   q ← keep·q + gain·e·p                         at each rating
//   p ← (keep·p + gain·Σe·q) / (keep + n·(1 - keep))   after n of them
// Both are the implicit step for an L2 penalty, which is stable however strong the penalty is.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "common/eigen.hpp"
#include "sgd/cell.hpp"

namespace matfac::sgd {

// Floats in a cache line, which is the piece that kernels work in.
inline constexpr int kLanes = 16;
inline constexpr Index kMaxStepRatings = 32;
using Lanes = Eigen::Array<float, kLanes, 1>;

// IsPlain promises an L2 penalty around zero, no bounds and in-place steps, which saves their
// tests.
template <int Width, bool IsPlain>
class Stepper {
 public:
  Stepper(const Cell& cell, const Rule& rule)
      : users_(cell.users),
        items_(cell.items),
        lines_(cell.width / kLanes),
        step_ratings_(std::min(rule.step_ratings, kMaxStepRatings)),
        offset_(rule.offset),
        l1_(rule.l1),
        damped_(rule.damped),
        least_factor_(rule.least_factor),
        least_bias_(rule.least_bias) {
    if constexpr (Width == Eigen::Dynamic) {
      // Kept outside the object, which the compiler can then hold in registers.
      thread_local std::vector<Lanes> scratch;
      scratch.resize(2 * lines_);
      user_ = scratch.data(), gradient_ = user_ + lines_;
    }
  }

  // Calls visit(entry) for each entry, which may use score, and push up to twice, on its user.
  template <class Visit>
  EIGEN_ALWAYS_INLINE void learn(Span<const Entry> entries, Visit visit) {
    Push pushes[2 * kMaxStepRatings];
    for (const Entry* at = entries.begin(); at < entries.end();) {
      const Entry* const first = at;
      const Entry* const limit = at + std::min(entries.end() - at, step_ratings_);
      const uint32_t user = at->user();
      select(user);
      next_push_ = pushes;
      do {
        visit(*at);
      } while (++at < limit && at->user() == user);
      for (const Push* push = pushes; push < next_push_; ++push) move_item(push->item, push->error);
      move_user(user, static_cast<float>(at - first));
    }
  }

  EIGEN_ALWAYS_INLINE void select(Index user) {
    for (Index k = 0; k < lines(); ++k) {
      user_[k] = line(users_.factors, user, k);
      gradient_[k].setZero();
    }
    user_bias_ = offset_ + users_.biases[user];
    error_sum_ = 0;
    user_gain_ = users_.rates[user].gain;
  }

  EIGEN_ALWAYS_INLINE float score(Index item) const {
    Lanes sum = user_[0] * line(items_.factors, item, 0);
    for (Index k = 1; k < lines(); ++k) sum += user_[k] * line(items_.factors, item, k);
    return (user_bias_ + items_.biases[item]) + sum.sum();
  }

  // Notes the error term of a rating. Moves wait until the user's scores are all in, so that the
  // processor overlaps the sums instead of waiting for each; with one cache line that does not pay.
  EIGEN_ALWAYS_INLINE void push(Index item, float error) {
    if (!IsPlain && damped_) error /= 1 + reach(item);
    if constexpr (Width == kLanes) return move_item(item, error);
    *next_push_++ = {static_cast<uint32_t>(item), error};
  }

 private:
  struct Push {
    uint32_t item;
    float error;
  };
  using Line = Eigen::Map<Lanes, Eigen::Aligned64>;
  using Row = std::conditional_t<Width == Eigen::Dynamic, Lanes*,
                                 std::array<Lanes, std::max(Width / kLanes, 1)>>;

  EIGEN_ALWAYS_INLINE Index lines() const {
    return Width == Eigen::Dynamic ? lines_ : Width / kLanes;
  }

  EIGEN_ALWAYS_INLINE Line line(float* rows, Index row, Index k) const {
    return Line(rows + (row * lines() + k) * kLanes);
  }

  // How far a step moves the score for each unit of error: gain_user·|q|² + gain_item·|p|².
  EIGEN_ALWAYS_INLINE float reach(Index item) const {
    Lanes sum = Lanes::Zero();
    for (Index k = 0; k < lines(); ++k) {
      sum += user_gain_ * line(items_.factors, item, k).square() +
             items_.rates[item].gain * user_[k].square();
    }
    return sum.sum();
  }

  // Moves an item, and notes the user's share.
  EIGEN_ALWAYS_INLINE void move_item(Index item, float error) {
    const Rates rates = items_.rates[item];
    const float amount = rates.gain * error;
    float* const targets = IsPlain ? items_.factors : items_.factor_targets;
    const float* const mean = mean_of(items_, item);
    for (Index k = 0; k < lines(); ++k) {
      gradient_[k] += error * line(items_.factors, item, k);
      move(line(targets, item, k), rates.keep, amount, user_[k], mean, k);
    }
    move((IsPlain ? items_.biases : items_.bias_targets)[item], rates.bias_keep,
         rates.bias_gain * error);
    error_sum_ += error;
  }

  EIGEN_ALWAYS_INLINE void move_user(Index user, float n) {
    const Rates rates = users_.rates[user];
    const bool l1 = !IsPlain && l1_;
    const float share = l1 ? 1 : 1 / (rates.keep + n * (1 - rates.keep));
    const float keep = rates.keep * (l1 ? n : share);
    const float* const mean = mean_of(users_, user);
    for (Index k = 0; k < lines(); ++k) {
      move(line(users_.factor_targets, user, k), keep, share * rates.gain, gradient_[k], mean, k);
    }
    const float bias_share = 1 / (rates.bias_keep + n * (1 - rates.bias_keep));
    move(users_.bias_targets[user], bias_share * rates.bias_keep,
         bias_share * rates.bias_gain * error_sum_);
  }

  EIGEN_ALWAYS_INLINE static const float* mean_of(const Band& band, Index row) {
    return IsPlain || !band.means ? nullptr : band.means + row * band.mean_stride;
  }

  // Moves line k of a row. What it does not keep of itself, it gains of its prior mean.
  EIGEN_ALWAYS_INLINE void move(Line target, float keep, float amount, const Lanes& direction,
                                const float* mean, Index k) const {
    if constexpr (IsPlain) {
      target = keep * target + amount * direction;
    } else if (mean) {
      const Eigen::Map<const Lanes> prior(mean + k * kLanes);
      target = (keep * target + amount * direction + (1 - keep) * prior).max(least_factor_);
    } else if (l1_) {
      const Lanes moved = target + amount * direction;
      target = (moved - moved.min(keep).max(-keep)).max(least_factor_);
    } else {
      target = (keep * target + amount * direction).max(least_factor_);
    }
  }

  EIGEN_ALWAYS_INLINE void move(float& bias, float keep, float change) const {
    bias = IsPlain ? keep * bias + change : std::max(keep * bias + change, least_bias_);
  }

  const Band users_, items_;
  const Index lines_, step_ratings_;
  const float offset_;
  const bool l1_, damped_;
  const float least_factor_, least_bias_;
  Row user_, gradient_;
  Push* next_push_ = nullptr;
  float user_bias_ = 0, error_sum_ = 0, user_gain_ = 0;
};

}  // namespace matfac::sgd
