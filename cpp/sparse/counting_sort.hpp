#pragma once

#include <utility>
#include <vector>

#include "common/parallel.hpp"

namespace matfac {

// A stable parallel counting sort of a sequence that is cut into `chunks` consecutive parts.
// count(chunk, sizes) adds one to sizes[bucket] for each element; place(chunk, cursors) then moves
// each to position cursors[bucket]++. Bucket b ends up at [offsets[b], offsets[b + 1]).
template <class Count, class Place>
void counting_sort(Index chunks, Index buckets, int64_t* offsets, int threads, Count&& count,
                   Place&& place) {
  std::vector<std::vector<int64_t>> cursors(chunks);
  parallel_for(chunks, threads, [&](Index chunk) {
    cursors[chunk].resize(buckets);
    count(chunk, cursors[chunk].data());
  });
  int64_t position = 0;
  for (Index bucket = 0; bucket < buckets; ++bucket) {
    offsets[bucket] = position;
    for (auto& cursor : cursors) position += std::exchange(cursor[bucket], position);
  }
  offsets[buckets] = position;
  parallel_for(chunks, threads, [&](Index chunk) { place(chunk, cursors[chunk].data()); });
}

}  // namespace matfac
