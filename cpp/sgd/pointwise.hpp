// The update for losses that look at one rating at a time.
#pragma once

#include "sgd/losses.hpp"
#include "sgd/step.hpp"

namespace matfac::sgd {

template <class Loss, int Width, bool IsPlain>
void update_pointwise(const Cell& cell, const Rule& rule, Random&, Totals& totals) {
  Stepper<Width, IsPlain> stepper(cell, rule);
  float loss = 0;
  stepper.learn(cell.learned, [&](Entry entry) {
    const LossTerm term = Loss::at(stepper.score(entry.item()), entry.value);
    loss += term.loss;
    stepper.push(entry.item(), term.error);
  });
  totals.loss += loss;
  totals.count += cell.learned.size;

  for (const Entry entry : cell.held) {
    stepper.select(entry.user());
    const LossTerm term = Loss::at(stepper.score(entry.item()), entry.value);
    // The sigmoid's error term carries its slope, but PMF wants the noise of the values.
    totals.held_squared_error +=
        std::is_same_v<Loss, SigmoidLoss> ? term.loss : term.error * term.error;
  }
  totals.held_count += cell.held.size;
}

// The general kernel of a loss. Only the default rank has a width of its own.
template <class Loss>
CellUpdate general_pointwise(Index width) {
  return width == 64 ? update_pointwise<Loss, 64, false>
                     : update_pointwise<Loss, Eigen::Dynamic, false>;
}

}  // namespace matfac::sgd
