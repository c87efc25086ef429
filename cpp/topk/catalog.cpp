#include "topk/catalog.hpp"

#include <limits>

#include "common/parallel.hpp"
#include "topk/panel.hpp"

namespace matfac {
namespace {

using panel::kWidth;
constexpr float kLowest = std::numeric_limits<float>::lowest();

Catalog::Reach widest(Catalog::Reach a, Catalog::Reach b) {
  return {std::max(a.bias, b.bias), std::max(a.norm, b.norm)};
}

struct Member {
  float bound, norm;
  int32_t item;
};

std::vector<Member> by_falling_bound(Side items, Span<const int32_t> members, float user_norm,
                                     int threads) {
  std::vector<Member> sorted(members.size);
  parallel_tiles(members.size, 1 << 12, threads, [&](Index begin, Index end) {
    for (Index m = begin; m < end; ++m) {
      const int32_t item = members[m];
      require(item >= 0 && item < items.biases.size, "a code is out of range");
      const float norm = panel::norm_of(items.factors.row(item), items.factors.cols);
      sorted[m] = {items.biases[item] + user_norm * norm, norm, item};
      require(std::isfinite(sorted[m].bound), "cannot rank by factors that are NaN or infinite");
    }
  });
  std::sort(sorted.begin(), sorted.end(), [](Member a, Member b) { return a.bound > b.bound; });
  return sorted;
}

}  // namespace

Catalog::Catalog(Side items, Span<const int32_t> members, float typical_user_norm, int threads)
    : items(items),
      item_at(members.size),
      reach(ceil_div(members.size, kWidth), {kLowest, 0}),
      panel_size((panel::kFactorRows + items.factors.cols) * kWidth),
      storage(ceil_div(n_panels() * panel_size * sizeof(float), sizeof(Line))) {
  require(items.factors.rows == items.biases.size, "biases and factors differ in length");
  const auto sorted = by_falling_bound(items, members, typical_user_norm, threads);
  place_of.assign(items.biases.size, static_cast<int32_t>(n_panels() * kWidth));
  parallel_tiles(size(), 64 * kWidth, threads, [&](Index begin, Index end) {
    for (Index place = begin; place < end; ++place) {
      const auto [bound, norm, item] = sorted[place];
      item_at[place] = item;
      place_of[item] = static_cast<int32_t>(place);
      reach[place / kWidth] = widest(reach[place / kWidth], {items.biases[item], norm});
      float* column = const_cast<float*>(panel(place / kWidth)) + place % kWidth;
      column[panel::kNormRow * kWidth] = norm;
      column[panel::kBiasRow * kWidth] = items.biases[item];
      for (Index k = 0; k < items.factors.cols; ++k) {
        column[(panel::kFactorRows + k) * kWidth] = items.factors.row(item)[k];
      }
    }
  });
  reach_from.resize(reach.size());
  std::partial_sum(reach.rbegin(), reach.rend(), reach_from.rbegin(), widest);
  for (const int32_t item : members) {
    largest_bias = std::max(largest_bias, std::abs(items.biases[item]));
  }
}

}  // namespace matfac
