#include "common/parallel.hpp"
#include "gibbs/gibbs.hpp"
#include "gibbs/normal.hpp"

namespace matfac {

double draw_effects(Span<const int64_t> offsets, Span<const int32_t> members,
                    Span<const float> weights, float precision, Draw draw, Span<float> effects,
                    Span<float> centres, Span<float> residuals, int threads) {
  require(offsets.size == effects.size + 1 && centres.size == effects.size &&
              members.size == residuals.size && weights.size == residuals.size,
          "lengths differ");
  const auto cuts = balanced_cuts(offsets.data, effects.size, 1 << 15, 4);
  return parallel_sum(std::ssize(cuts) - 1, threads, [&](Index task) {
    Random random(draw.seed, task);
    Lane normals = Lane::Zero();
    double variances = 0;
    for (Index bin = cuts[task]; bin < cuts[task + 1]; ++bin) {
      const Index slot = (bin - cuts[task]) % kLane;
      if (slot == 0) normals = draw.noise * normal_lane(random);
      const Span<const int32_t> ratings{&members[offsets[bin]], offsets[bin + 1] - offsets[bin]};
      double total_precision = precision, gradient = -precision * effects[bin];
      for (int32_t n : ratings) {
        total_precision += weights[n];
        gradient += weights[n] * residuals[n];
      }
      const float variance = 1 / total_precision, to_mean = gradient * variance;
      const float step = (1 + draw.reflection) * to_mean + normals[slot] * std::sqrt(variance);
      centres[bin] = effects[bin] + to_mean;
      effects[bin] += step;
      for (int32_t n : ratings) residuals[n] -= step;
      variances += variance * ratings.size;
    }
    return variances;
  });
}

}  // namespace matfac
