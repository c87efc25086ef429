#include "sgd/updates.hpp"

#include "sgd/pairwise.hpp"
#include "sgd/pointwise.hpp"

namespace matfac::sgd {

CellUpdate choose_update(const Rule& rule, Index width, bool adds_up) {
  const bool is_plain = !adds_up && !rule.l1 && std::isinf(rule.least_factor);
  CellUpdate hot = nullptr;
  with_width<16, 32, 48, 64, 128>(width, [&]<int Width>() {
    if (rule.loss == "squared" && is_plain) hot = update_pointwise<SquaredLoss, Width, true>;
    if (rule.loss == "bpr") hot = update_pairwise<Width>;
  });
  if (hot) return hot;
  if (rule.loss == "squared") return general_pointwise<SquaredLoss>(width);
  if (rule.loss == "absolute") return general_pointwise<AbsoluteLoss>(width);
  if (rule.loss == "kl") return general_pointwise<KlLoss>(width);
  if (rule.loss == "logistic") return general_pointwise<LogisticLoss>(width);
  throw std::invalid_argument("unknown loss: " + rule.loss);
}

}  // namespace matfac::sgd
