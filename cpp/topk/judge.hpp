// Comparing rankings with held-out items. Row j of `relevant` belongs to query j. It may repeat
// items, and its columns beyond the model's stand for items that the model does not know.
#pragma once

#include "topk/search.hpp"

namespace matfac {

// Marks the listed items that are relevant, and counts each row's distinct relevant items, apart
// from those in row rows[j] of `seen`.
void mark_hits(Csr<float> relevant, Csr<float> seen, Span<const int32_t> rows,
               Dense<const int32_t> lists, Dense<bool> hits, Span<int32_t> n_relevant, int threads);

// The share of (relevant, other) pairs of a query's candidates in which the relevant item scores
// higher, a tie counting half; NaN if there is no such pair.
void areas_under_curve(const Catalog& catalog, const Request& request, Csr<float> relevant,
                       Span<double> areas, int threads);

}  // namespace matfac
