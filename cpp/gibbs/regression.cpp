#include "common/parallel.hpp"
#include "gibbs/gibbs.hpp"
#include "gibbs/normal.hpp"

namespace matfac {

// The columns are independent regressions, so each task takes one lane of them, packed to fit the
// cache. With x a feature's values and e the remainders, whose precision is `own`, its coefficient
// has  precision = prior + own x·x  and  mean = old + (own x·e - prior old) / precision.
void draw_coefficients(Csr<float> features, Span<const int32_t> groups,
                       Dense<const float> precisions, Draw draw, Dense<float> coefficients,
                       Dense<float> remainders, int threads) {
  const Index width = remainders.cols, lanes = width / kLane;
  require(width % kLane == 0 && coefficients.cols == width && precisions.cols == width,
          "widths differ");
  require(coefficients.rows == features.rows && groups.size == features.rows &&
              remainders.rows == features.cols,
          "shapes differ");
  for (int32_t group : groups) require(0 < group && group < precisions.rows, "no such group");
  Matrix<float> packed(lanes * remainders.rows, kLane);
  const auto panel = [&](Index lane) {
    return packed.middleRows(lane * remainders.rows, remainders.rows);
  };
  const auto unpacked = [&](Index lane) {
    return as_matrix(remainders).middleCols<kLane>(lane * kLane);
  };
  parallel_for(lanes, threads, [&](Index lane) { panel(lane) = unpacked(lane); });

  const auto draw_run = [&](Index lane, Index begin, Index end) {
    float* errors = panel(lane).data();
    const Lane own = lane_at(precisions.row(0) + lane * kLane);
    for (Index j = begin; j < end; ++j) {
      const int32_t* rows = features.columns + features.offsets[j];
      const float* x = features.values + features.offsets[j];
      const Index count = features.count(j);
      const auto term = [&](Index n) -> Lane { return x[n] * lane_at(errors + rows[n] * kLane); };
      Lane even = count % 2 ? term(count - 1) : Lane::Zero().eval(), odd = Lane::Zero();
      for (Index n = 0; n + 1 < count; n += 2) {
        even += term(n);
        odd += term(n + 1);
      }
      Random random(draw.seed, j, lane);
      auto coefficient = lane_at(coefficients.row(j) + lane * kLane);
      const Lane prior = lane_at(precisions.row(groups[j]) + lane * kLane);
      const Lane variance = (prior + own * as_vector(x, count).squaredNorm()).inverse();
      const Lane to_mean = (own * (even + odd) - prior * coefficient) * variance;
      const Lane step =
          (1 + draw.reflection) * to_mean + draw.noise * normal_lane(random) * variance.sqrt();
      coefficient += step;
      for (Index n = 0; n < count; ++n) lane_at(errors + rows[n] * kLane) -= x[n] * step;
    }
  };
  const auto cuts = balanced_cuts(features.offsets, features.rows, 1 << 22, 64);
  for (Index run = 0; run + 1 < std::ssize(cuts); ++run) {
    parallel_for(lanes, threads, [&](Index lane) { draw_run(lane, cuts[run], cuts[run + 1]); });
  }
  parallel_for(lanes, threads, [&](Index lane) { unpacked(lane) = panel(lane); });
}

}  // namespace matfac
