// The update of Bayesian personalized ranking: loss = -ln logistic(score(u, i) - score(u, j)).
#pragma once

#include "sgd/losses.hpp"
#include "sgd/step.hpp"

namespace matfac::sgd {

// Each observed item i meets one j drawn evenly from its band; a draw that the user has also
// chosen is skipped. An entry's value is the weight of its pair.
template <int Width>
void update_pairwise(const Cell& cell, const Rule& rule, Random& random, Totals& totals) {
  // chosen_by[item] holds 1 + the last user of this cell to have it. It is all zero between cells.
  thread_local std::vector<uint16_t> marks;
  if (std::ssize(marks) < cell.items.size) marks.resize(cell.items.size);
  uint16_t* const chosen_by = marks.data();
  const Entry* marked = cell.learned.begin();

  Stepper<Width, true> stepper(cell, rule);
  float loss = 0;
  Index pairs = 0;
  Random draws(random.bits());
  stepper.learn(cell.learned, [&](Entry entry) {
    const auto user = static_cast<uint16_t>(entry.user() + 1);
    for (; marked < cell.learned.end() && marked->user() == entry.user(); ++marked) {
      chosen_by[marked->item()] = user;
    }
    const Index other = draws.below(cell.items.size);
    if (chosen_by[other] == user) return;
    const float margin = stepper.score(entry.item()) - stepper.score(other);
    const LossTerm term = LogisticLoss::at(margin, 1);
    loss += entry.value * term.loss;
    ++pairs;
    stepper.push(entry.item(), entry.value * term.error);
    stepper.push(other, -entry.value * term.error);
  });
  for (const Entry entry : cell.learned) chosen_by[entry.item()] = 0;
  totals.loss += loss;
  totals.count += pairs;
}

}  // namespace matfac::sgd
