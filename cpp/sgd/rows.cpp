#include "sgd/rows.hpp"

#include "common/eigen.hpp"
#include "common/parallel.hpp"
#include "common/random.hpp"

namespace matfac::sgd {
namespace {

// A row's step falls as the root of its count, from about this many ratings on. Every row then
// follows the noise at one pace, and well-known rows are not shaken by single ratings.
constexpr float kFewRatings = 25;

template <class Body>
void for_each_row(Index rows, int threads, Body body) {
  parallel_tiles(rows, 4096, threads, [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) body(row);
  });
}

}  // namespace

void draw_rows(Dense<float> factors, Index rank, Span<const int32_t> codes, uint64_t seed,
               float low, float high, int threads) {
  for_each_row(factors.rows, threads, [=](Index row) {
    const uint64_t key = hash_keys(seed, codes[row]);
    float* const values = factors.row(row);
    for (Index k = 0; k < rank; ++k) {
      values[k] = low + (high - low) * 0x1p-24f * static_cast<int32_t>(mix(key + k) >> 40);
    }
  });
}

void fill_rates(Span<const float> counts, Span<const float> weights, Pace pace, Span<Rates> rates,
                int threads) {
  for_each_row(rates.size, threads, [=](Index row) {
    const float count = std::max(counts[row], 1.0f);
    const float step = 10 * pace.step / std::sqrt(count + kFewRatings);
    // A bias with a penalty of its own must reach its optimum even on a single rating.
    const float bias_step =
        pace.plain_bias_reg > 0
            ? std::min(10 * pace.bias_step * (1 / std::sqrt(count + kFewRatings) + 2.5f / count),
                       0.5f)
            : 10 * pace.bias_step / std::sqrt(count + kFewRatings);
    const float shrink = step * pace.reg * weights[row] / count;
    const float bias_reg = pace.bias_reg * weights[row] + pace.plain_bias_reg;
    const float keep = 1 / (1 + shrink), bias_keep = 1 / (1 + bias_step * bias_reg / count);
    rates[row] = {pace.l1 ? shrink / 2 : keep, pace.l1 ? step : step * keep, bias_keep,
                  bias_step * bias_keep};
  });
}

void row_penalties(Dense<const float> factors, Dense<const float> means, Span<const float> biases,
                   Span<const float> weights, float bias_weight, bool l1, Span<float> paid,
                   int threads) {
  for_each_row(factors.rows, threads, [=](Index row) {
    const auto size = [=](const auto& v) { return l1 ? v.template lpNorm<1>() : v.squaredNorm(); };
    const float norm = means.rows
                           ? size(row_of(factors, row) - row_of(means, means.rows > 1 ? row : 0))
                           : size(row_of(factors, row));
    paid[row] = weights[row] * norm +
                (bias_weight > 0 ? bias_weight : weights[row]) * biases[row] * biases[row];
  });
}

void place_rows(Dense<const float> source, Span<const int32_t> order, float scale,
                Dense<float> target, int threads) {
  for_each_row(order.size, threads, [=](Index position) {
    row_of(target, order[position]) = scale * as_vector(source.row(position), target.cols);
  });
}

}  // namespace matfac::sgd
