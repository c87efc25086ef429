#include "neighbours/averages.hpp"

#include <utility>

#include "common/parallel.hpp"

namespace matfac {
namespace {

struct alignas(8) Average {
  float sum = 0, weight = 0;

  void add(float factor, Average other) {
    *this = {sum + factor * other.sum, weight + factor * other.weight};
  }
  float damped(float damping) const { return sum / (weight + damping); }
};

}  // namespace

void average_pairs(Csr<float> weights, Csr<float> residuals, Span<const int32_t> targets,
                   Span<const int32_t> raters, float damping, Span<double> averages, int threads) {
  constexpr Index kTile = 1 << 11;
  require(weights.cols == residuals.cols, "shapes differ");
  require(targets.size == averages.size && raters.size == averages.size, "lengths differ");
  struct Rater {
    int32_t code = -1;
    std::vector<Average> spread;  // (residual, 1) where rated, else zeros
  };
  const auto spread_out = [&](Rater& rater, float presence) {
    if (rater.code < 0) return;
    for (Index n = residuals.offsets[rater.code]; n < residuals.offsets[rater.code + 1]; ++n) {
      rater.spread[residuals.columns[n]] = {presence * residuals.values[n], presence};
    }
  };
  parallel_for(
      ceil_div(averages.size, kTile), threads,
      [&] { return Rater{-1, std::vector<Average>(residuals.cols)}; },
      [&](Index task, Rater& rater) {
        for (Index n = task * kTile; n < std::min(averages.size, (task + 1) * kTile); ++n) {
          require(targets[n] < weights.rows && raters[n] < residuals.rows,
                  "a code is out of range");
          if (raters[n] != rater.code) {
            spread_out(rater, 0);
            rater.code = raters[n];
            spread_out(rater, 1);
          }
          Average average;
          if (targets[n] >= 0) {
            for (Index m = weights.offsets[targets[n]]; m < weights.offsets[targets[n] + 1]; ++m) {
              average.add(weights.values[m], rater.spread[weights.columns[m]]);
            }
          }
          averages[n] = average.damped(damping);
        }
      });
}

void average_rows(Csr<float> left, Csr<float> right, bool left_has_weights, float damping,
                  Dense<float> averages, int threads) {
  require(left.cols == right.rows && averages.rows == left.rows && averages.cols == right.cols,
          "shapes differ");
  parallel_for(
      left.rows, threads, [&] { return std::vector<Average>(right.cols); },
      [&](Index row, std::vector<Average>& sums) {
        for (Index n = left.offsets[row]; n < left.offsets[row + 1]; ++n) {
          const float near = left.values[n];
          const Index end = right.offsets[left.columns[n] + 1];
          for (Index m = right.offsets[left.columns[n]]; m < end; ++m) {
            const float far = right.values[m];
            sums[right.columns[m]].add(1, {near * far, left_has_weights ? near : far});
          }
        }
        for (Index column = 0; column < right.cols; ++column) {
          averages.row(row)[column] = std::exchange(sums[column], {}).damped(damping);
        }
      });
}

}  // namespace matfac
