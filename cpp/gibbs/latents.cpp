#include "common/parallel.hpp"
#include "common/random.hpp"
#include "gibbs/gibbs.hpp"

namespace matfac {
namespace {

// A standard normal between low and high, by Robert's (1995) rejection samplers. Each accepts
// about half of its proposals or more, however narrow or remote the interval is.
double truncated_normal(double low, double high, Random& random) {
  if (high < -low) return -truncated_normal(-high, -low, random);
  const auto accepts = [&](double distance) {
    const double chance = random.uniform(), energy = distance / 2;
    return chance <= 1 - energy || chance <= std::exp(-energy);
  };
  const double nearest = std::max(low, 0.0), width = high - low;
  if (width < 2.5 && high * high - nearest * nearest < 4) {
    while (true) {
      const double z = low + width * random.uniform();
      if (accepts(z * z - nearest * nearest)) return z;
    }
  }
  if (low < 0) {
    while (true) {
      const double z = random.normal();
      if (low <= z && z <= high) return z;
    }
  }
  const double rate = (low + std::sqrt(low * low + 4)) / 2;
  while (true) {
    const double z = low - std::log(random.uniform()) / rate;
    if (z <= high && accepts((z - rate) * (z - rate))) return z;
  }
}

}  // namespace

void draw_latents(Span<const float> scores, Span<const float> deviations,
                  Span<const uint8_t> levels, Span<const double> edges, uint64_t seed,
                  Span<float> latents, int threads) {
  require(
      deviations.size == scores.size && levels.size == scores.size && latents.size == scores.size,
      "lengths differ");
  parallel_tiles(scores.size, 1 << 14, threads, [&](Index begin, Index end) {
    Random random(seed, begin);
    for (Index n = begin; n < end; ++n) {
      require(levels[n] + 1 < edges.size, "a level is out of range");
      const double low = (edges[levels[n]] - scores[n]) / deviations[n];
      const double high = (edges[levels[n] + 1] - scores[n]) / deviations[n];
      require(low <= high && low < 1e6 && high > -1e6, "a score is not finite");
      latents[n] = scores[n] + deviations[n] * truncated_normal(low, high, random);
    }
  });
}

}  // namespace matfac
