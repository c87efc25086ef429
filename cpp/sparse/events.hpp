// From events in any order to sparse rows, which is the one order that training sees.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Sorts events by user, then item; a repeated pair keeps its order. Without values every event
// counts 1. Returns the number of events that repeat an earlier pair.
Index sort_events(Span<const int32_t> users, Span<const int32_t> items, Span<const float> values,
                  Span<const double> times, CsrOutput<float> sorted, Span<double> sorted_times,
                  int threads);

// Merges the sorted events of each pair: keeps the latest or, with `add_up`, sums them and drops
// a sum that is not positive. A pair's time is its latest. count_pairs sets the offsets that
// merge_pairs then fills.
void count_pairs(Csr<float> events, bool add_up, Span<int64_t> offsets, int threads);
void merge_pairs(Csr<float> events, Span<const double> times, bool add_up, CsrOutput<float> pairs,
                 Span<double> pair_times, int threads);

}  // namespace matfac
