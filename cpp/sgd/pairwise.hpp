// The update of Bayesian personalized ranking: loss = -ln logistic(score(u, i) - score(u, j)).
#pragma once

#include "sgd/losses.hpp"
#include "sgd/step.hpp"

namespace matfac::sgd {

// Each observed item i meets one j drawn evenly from its band; a j that the user also
// chose has no loss. An entry's value is the weight of its pair.
template <int Width>
void update_pairwise(const Cell& cell, const Rule& rule, Random& random, Totals& totals) {
  // chosen_by[item] holds 1 + the last user of this cell to have it. It is all zero between cells.
  thread_local std::vector<uint16_t> marks;
  if (std::ssize(marks) < cell.items.size) marks.resize(cell.items.size);
  uint16_t* const chosen_by = marks.data();
  const Entry* marked = cell.learned.begin();

  Stepper<Width, true> stepper(cell, rule);
  float loss = 0;
  Random draws(random.bits());
  stepper.learn(cell.learned, [&](Entry entry) {
    const auto user = static_cast<uint16_t>(entry.user() + 1);
    for (; marked < cell.learned.end() && marked->user() == entry.user(); ++marked) {
      chosen_by[marked->item()] = user;
    }
    const Index other = draws.below(cell.items.size);
    const float weight = chosen_by[other] == user ? 0 : entry.value;
    const float margin = stepper.score(entry.item()) - stepper.score(other);
    const LossTerm term = LogisticLoss::at(margin, 1);
    loss += weight * term.loss;
    stepper.push(entry.item(), weight * term.error);
    stepper.push(other, -weight * term.error);
  });
  for (const Entry entry : cell.learned) chosen_by[entry.item()] = 0;
  totals.loss += loss;
  totals.count += cell.learned.size;
}

}  // namespace matfac::sgd
