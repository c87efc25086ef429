// What an update sees of the grid: one cell, and the rows that its entries count from.
#pragma once

#include "common/random.hpp"
#include "sgd/engine.hpp"

namespace matfac::sgd {

// The rows of one tile or one item band. Steps read `factors` and `biases` and move the targets,
// which are the same arrays unless a gradient is being added up.
struct Band {
  float *factors, *biases, *factor_targets, *bias_targets;
  const Rates* rates;
  Index size;
  const float* means;  // null if there are none
  Index mean_stride;   // 0 if all rows have the same
  float* thresholds;
  const float* shared_thresholds;

  Band(const Rows& rows, Index begin, Index end)
      : factors(rows.factors.row(begin)),
        biases(rows.biases.data + begin),
        factor_targets(rows.adds_up() ? rows.factor_sums.row(begin) : factors),
        bias_targets(rows.adds_up() ? rows.bias_sums.data + begin : biases),
        rates(rows.rates.data + begin),
        size(end - begin),
        means(rows.means.rows > 1 ? rows.means.row(begin) : rows.means.data),
        mean_stride(rows.means.rows > 1 ? rows.means.stride : 0),
        thresholds(rows.thresholds.row(begin)),
        shared_thresholds(rows.shared_thresholds.data) {}
};

struct Cell {
  Band users, items;
  Span<const Entry> learned, held;
  Index width;
};

// Learns from one cell, and adds to the block's totals.
using CellUpdate = void (*)(const Cell&, const Rule&, Random&, Totals&);

}  // namespace matfac::sgd
