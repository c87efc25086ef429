#include "topk/pairs.hpp"

#include "common/parallel.hpp"
#include "topk/score.hpp"

namespace matfac {

void score_pairs(Side users, Side items, Span<const int32_t> user_codes,
                 Span<const int32_t> item_codes, double offset, Span<double> scores, int threads) {
  constexpr Index kAhead = 12;
  const Index rank = users.factors.cols;
  require(user_codes.size == scores.size && item_codes.size == scores.size, "lengths differ");
  require(items.factors.cols == rank, "ranks differ");
  parallel_tiles(scores.size, 1 << 14, threads, [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) {
      if (n + kAhead < end) {
        prefetch(users.factors.row(std::max(user_codes[n + kAhead], 0)), rank);
        prefetch(items.factors.row(std::max(item_codes[n + kAhead], 0)), rank);
      }
      const int32_t user = user_codes[n], item = item_codes[n];
      require(user < users.biases.size && item < items.biases.size, "a code is out of range");
      if (user >= 0 && item >= 0) {
        scores[n] = score_item(offset + users.biases[user], users.factors.row(user), items, item);
      } else {
        scores[n] = offset + (user >= 0 ? users.biases[user] : item >= 0 ? items.biases[item] : 0);
      }
    }
  });
}

}  // namespace matfac
