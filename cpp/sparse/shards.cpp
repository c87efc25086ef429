#include "sparse/shards.hpp"

#include <algorithm>

#include "common/parallel.hpp"

namespace matfac {

template <class T>
void deal(Span<const int32_t> shards, Span<const T> elements, std::vector<Span<T>> pieces) {
  require(shards.size == elements.size, "each element needs a shard");
  const Index n_pieces = std::ssize(pieces);
  std::vector<Index> filled(n_pieces);
  for (Index at = 0; at < shards.size; ++at) {
    const int32_t shard = shards[at];
    if (shard < 0) continue;
    require(shard < n_pieces && filled[shard] < pieces[shard].size, "a piece is too small");
    pieces[shard][filled[shard]++] = elements[at];
  }
}

template void deal(Span<const int32_t>, Span<const int32_t>, std::vector<Span<int32_t>>);
template void deal(Span<const int32_t>, Span<const float>, std::vector<Span<float>>);
template void deal(Span<const int32_t>, Span<const double>, std::vector<Span<double>>);

void merge_rows(Csr<float> left, Csr<float> right, CsrOutput<float> merged, int threads) {
  require(left.rows == merged.rows && right.rows == merged.rows, "the matrices differ in shape");
  for (Index row = 0; row <= merged.rows; ++row) {
    merged.offsets[row] = left.offsets[row] + right.offsets[row];
  }
  const auto cuts = balanced_cuts(merged.offsets, merged.rows, 1 << 18);
  parallel_for(cuts.size() - 1, threads, [&](Index task) {
    const float* const values[] = {right.values, left.values};
    for (Index row = cuts[task]; row < cuts[task + 1]; ++row) {
      int64_t l = left.offsets[row], r = right.offsets[row];
      const int64_t left_end = left.offsets[row + 1], right_end = right.offsets[row + 1];
      while (l < left_end && r < right_end) {  // which side comes next is random: no branch on it
        const int64_t is_left = left.columns[l] < right.columns[r];
        merged.columns[l + r] = std::min(left.columns[l], right.columns[r]);
        merged.values[l + r] = values[is_left][r + ((l - r) & -is_left)];
        l += is_left;
        r += 1 - is_left;
      }
      const auto copy_rest = [&, to = l + r](Csr<float> side, int64_t begin, int64_t end) {
        std::copy(side.columns + begin, side.columns + end, merged.columns + to);
        std::copy(side.values + begin, side.values + end, merged.values + to);
      };
      copy_rest(left, l, left_end);
      copy_rest(right, r, right_end);
    }
  });
}

}  // namespace matfac
