#include "sgd/updates.hpp"

#include "sgd/ordinal.hpp"
#include "sgd/pairwise.hpp"
#include "sgd/pointwise.hpp"

namespace matfac::sgd {

CellUpdate choose_update(const Rule& rule, const Rows& users, const Rows& items) {
  const Index width = users.factors.cols;
  const bool has_means = users.means.rows || items.means.rows;
  const bool is_plain =
      !users.adds_up() && !has_means && !rule.l1 && !rule.damped && std::isinf(rule.least_factor);
  CellUpdate hot = nullptr;
  with_width<16, 32, 48, 64, 80, 96, 112, 128>(width, [&]<int Width>() {
    if (rule.loss == "squared" && is_plain) hot = update_pointwise<SquaredLoss, Width, true>;
  });
  with_width<16, 32, 64, 128>(width, [&]<int Width>() {
    if (rule.loss == "bpr") hot = update_pairwise<Width>;
  });
  if (hot) return hot;
  if (rule.loss == "squared") return general_pointwise<SquaredLoss>(width);
  if (rule.loss == "absolute") return general_pointwise<AbsoluteLoss>(width);
  if (rule.loss == "kl") return general_pointwise<KlLoss>(width);
  if (rule.loss == "logistic") return general_pointwise<LogisticLoss>(width);
  if (rule.loss == "sigmoid") return general_pointwise<SigmoidLoss>(width);
  if (rule.loss == "ordinal") return choose_ordinal(users);
  throw std::invalid_argument("unknown loss: " + rule.loss);
}

}  // namespace matfac::sgd
