// Splitting entries among the shards of a cluster, and putting a shard's pieces together.
#pragma once

#include <vector>

#include "common/views.hpp"

namespace matfac {

// Copies each element to the next place in pieces[shards[i]], or nowhere if that is negative.
template <class T>
void deal(Span<const int32_t> shards, Span<const T> elements, std::vector<Span<T>> pieces);

// Each row of `merged` gets the entries of that row of both matrices, by ascending column. On two
// sides of like size this is three times as fast as append_events, which copies long runs.
void merge_rows(Csr<float> left, Csr<float> right, CsrOutput<float> merged, int threads);

}  // namespace matfac
