// A loss gives its value and its error term at one rating. To add one, list it in updates.cpp.
#pragma once

#include <algorithm>
#include <cmath>

namespace matfac::sgd {

// error = -½ ∂loss/∂score, which for the squared loss is the value minus the score.
struct LossTerm {
  float loss, error;
};

struct SquaredLoss {
  static LossTerm at(float score, float value) {
    const float error = value - score;
    return {error * error, error};
  }
};

struct AbsoluteLoss {
  static LossTerm at(float score, float value) {
    return {std::abs(value - score), std::copysign(0.5f, value - score)};
  }
};

// v·ln(v/s) - v + s. Its slope has no bound near s = 0, so smaller scores count as kFloor.
struct KlLoss {
  static constexpr float kFloor = 0.01f;

  static LossTerm at(float score, float value) {
    const float floored = std::max(score, kFloor), ratio = value / floored;
    const float loss = (value > 0 ? value * std::log(ratio) : 0) - value + floored;
    return {loss, 0.5f * (ratio - 1)};
  }
};

// ln(1 + eˢ) - v·s, for v in [0, 1].
struct LogisticLoss {
  static LossTerm at(float score, float value) {
    const float tail = std::exp(-std::abs(score));
    const float chance = (score > 0 ? 1 : tail) / (1 + tail);
    const float loss = std::max(score, 0.0f) + std::log(1 + tail) - value * score;
    return {loss, 0.5f * (value - chance)};
  }
};

// (v - logistic(s))², for v in [0, 1].
struct SigmoidLoss {
  static LossTerm at(float score, float value) {
    const float chance = 1 / (1 + std::exp(-score)), miss = value - chance;
    return {miss * miss, miss * chance * (1 - chance)};
  }
};

}  // namespace matfac::sgd
