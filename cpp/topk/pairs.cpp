#include "topk/pairs.hpp"

#include "common/eigen.hpp"
#include "common/parallel.hpp"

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
      double score = offset;
      if (user >= 0) score += users.biases[user];
      if (item >= 0) score += items.biases[item];
      if (user >= 0 && item >= 0) {
        score += row_of(users.factors, user).dot(row_of(items.factors, item));
      }
      scores[n] = score;
    }
  });
}

}  // namespace matfac
