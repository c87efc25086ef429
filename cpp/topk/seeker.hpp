// One query in progress. It ranks by estimates, the float sums bias + p·q of the first pass, and
// works out exact scores only for the items whose estimates stay among the best, or nearly so.
#pragma once

#include <cfloat>

#include "topk/catalog.hpp"
#include "topk/panel.hpp"
#include "topk/score.hpp"
#include "topk/shortlist.hpp"

namespace matfac {

// The n greatest numbers added so far, kept in falling order without a branch.
class Leaders {
 public:
  static constexpr Index kMost = 256;  // adding takes time in proportion to n

  void reset(Index n) {
    n_ = n;
    values_.assign(1 + ceil_div(n, panel::kLanes) * panel::kLanes, -INFINITY);
    values_[0] = INFINITY;
  }

  // Returns the nth greatest.
  float add(float value) {
    using namespace panel::simd;
    const auto added = pset1<panel::Packet>(value);
    for (Index at = std::ssize(values_) - panel::kLanes; at > 0; at -= panel::kLanes) {
      const auto own = ploadu<panel::Packet>(&values_[at]);
      pstoreu(&values_[at], pmax(own, pmin(ploadu<panel::Packet>(&values_[at - 1]), added)));
    }
    return values_[n_];
  }

 private:
  Index n_ = 0;
  std::vector<float> values_;
};

class Seeker {
 public:
  const float* factors;
  float norm;
  float cutoff;  // an item with a lower estimate, or bound, cannot enter the list

  // `base` is the offset plus the user's bias.
  void start(const Catalog& catalog, const float* user_factors, double base, Index n) {
    const Index rank = catalog.items.factors.cols;
    factors = user_factors;
    norm = panel::norm_of(factors, rank);
    cutoff = -INFINITY;
    items_ = &catalog.items;
    base_ = base;
    n_ = n;
    // A float sum of k terms is off by at most k·ε/2 times the sum of their magnitudes. Comparing
    // two items involves four such sums: the estimate and the exact score of each.
    const double largest_norm = catalog.size() ? catalog.reach_from[0].norm : 0;
    const double magnitude = catalog.largest_bias + norm * largest_norm;
    require(magnitude < FLT_MAX / 2, "cannot rank by factors that are NaN or too large");
    const double underflow = FLT_MIN * (2 + norm + largest_norm);
    slack_ = 2 * (rank + 4) * (FLT_EPSILON * magnitude + underflow) + 4 * DBL_EPSILON * fabs(base);
    hopefuls_.clear();
    best_.reset(n);
    if (n <= Leaders::kMost) leaders_.reset(n);
  }

  void offer_estimate(float estimate, int32_t item) {
    hopefuls_.push_back({estimate, item});
    if (n_ <= Leaders::kMost) raise_cutoff(leaders_.add(estimate));
    if (std::ssize(hopefuls_) > 8 * Leaders::kMost) settle();
  }

  void offer_item(int32_t item, float extra = 0) {
    best_.offer(score_item(base_, factors, *items_, item) + extra, item);
  }

  void finish(int32_t* items, double* scores) {
    settle();
    best_.write(items, scores);
  }

 private:
  struct Hopeful {
    float estimate;
    int32_t item;
  };

  void raise_cutoff(double nth) { cutoff = std::max(cutoff, static_cast<float>(nth - slack_)); }

  void settle() {
    Index kept = 0;
    for (const Hopeful hopeful : hopefuls_) {
      hopefuls_[kept] = hopeful;
      kept += hopeful.estimate >= cutoff;
    }
    for (Index i = 0; i < kept; ++i) offer_item(hopefuls_[i].item);
    hopefuls_.clear();
    raise_cutoff(best_.worst() - base_);
  }

  const Side* items_;
  double base_, slack_;
  Index n_;
  Leaders leaders_;
  std::vector<Hopeful> hopefuls_;
  Shortlist best_;
};

}  // namespace matfac
