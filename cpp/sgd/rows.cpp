#include "sgd/rows.hpp"

#include "common/eigen.hpp"
#include "common/parallel.hpp"
#include "common/random.hpp"

namespace matfac::sgd {
namespace {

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

void fill_rates(Span<const float> counts, Span<const float> weights, float step, float bias_step,
                float reg, bool l1, float bias_reg, float few, Span<Rates> rates) {
  for (Index row = 0; row < rates.size; ++row) {
    const float pace = 10 / std::sqrt(counts[row] + few), size = step * pace,
                bias_size = bias_step * pace;
    const float per_rating = reg * weights[row] / std::max(counts[row], 1.0f);
    const float bias_per_rating = bias_reg * weights[row] / std::max(counts[row], 1.0f);
    const float keep = 1 / (1 + size * per_rating),
                bias_keep = 1 / (1 + bias_size * bias_per_rating);
    rates[row] = {l1 ? size * per_rating / 2 : keep, l1 ? size : size * keep, bias_keep,
                  bias_size * bias_keep};
  }
}

void row_norms(Dense<const float> factors, bool l1, Span<float> norms, int threads) {
  for_each_row(factors.rows, threads, [=](Index row) {
    norms[row] = l1 ? row_of(factors, row).lpNorm<1>() : row_of(factors, row).squaredNorm();
  });
}

void place_rows(Dense<const float> source, Span<const int32_t> order, float scale,
                Dense<float> target, int threads) {
  for_each_row(order.size, threads, [=](Index position) {
    row_of(target, order[position]) = scale * as_vector(source.row(position), target.cols);
  });
}

}  // namespace matfac::sgd
