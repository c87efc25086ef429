#include "text/contexts.hpp"

#include <memory>

#include "common/eigen.hpp"
#include "sparse/counting_sort.hpp"

namespace matfac {
namespace {

constexpr Index kTaskPairs = 1 << 21;
constexpr Index kAhead = 16;  // occurrences

// Lists the positions of each code, those of code c from offsets[c] on.
std::unique_ptr<int64_t[]> occurrences(Span<const int32_t> tokens, std::vector<int64_t>& offsets,
                                       int threads) {
  const Index n_codes = std::ssize(offsets) - 1, chunk = std::max<Index>(1 << 20, 4 * n_codes);
  auto positions = std::make_unique_for_overwrite<int64_t[]>(tokens.size);
  const auto end = [&](Index task) { return std::min(tokens.size, (task + 1) * chunk); };
  counting_sort(
      ceil_div(tokens.size, chunk), n_codes, offsets.data(), threads,
      [&](Index task, int64_t* sizes) {
        for (Index at = task * chunk; at < end(task); ++at) {
          require(0 <= tokens[at] && tokens[at] < n_codes, "a term is out of range");
          ++sizes[tokens[at]];
        }
      },
      [&](Index task, int64_t* cursors) {
        for (Index at = task * chunk; at < end(task); ++at) positions[cursors[tokens[at]]++] = at;
      });
  return positions;
}

// One term's sums, and the contexts that have one, with a spare place after them.
struct Tally {
  std::vector<int64_t> sums;
  std::vector<int32_t> met;
};

}  // namespace

Contexts::Contexts(Span<const int32_t> tokens, Index n_terms, Index window, int threads)
    : n_terms_(n_terms) {
  require(window > 0 && !tokens.empty() && tokens[tokens.size - 1] == n_terms,
          "the last document has no end");
  std::vector<int64_t> offsets(n_terms + 2);
  const auto positions = occurrences(tokens, offsets, threads);
  const auto cuts = balanced_cuts(offsets.data(), n_terms, ceil_div(kTaskPairs, window));
  parts_.resize(cuts.size() - 1);
  const auto make_tally = [&] {
    return Tally{std::vector<int64_t>(n_terms), std::vector<int32_t>(n_terms + 1)};
  };
  parallel_for(parts_.size(), threads, make_tally, [&](Index task, Tally& tally) {
    Rows& rows = parts_[task];
    for (Index term = cuts[task]; term < cuts[task + 1]; ++term) {
      int32_t n_met = 0;
      for (int64_t at = offsets[term]; at < offsets[term + 1]; ++at) {
        prefetch(&tokens[positions[std::min<Index>(at + kAhead, tokens.size - 1)]], 1);
        for (const Index step : {-1, 1}) {
          Index near = positions[at] + step;
          for (Index weight = window; weight > 0 && near >= 0 && tokens[near] < n_terms;
               --weight, near += step) {
            tally.met[n_met] = tokens[near];
            n_met +=
                std::exchange(tally.sums[tokens[near]], tally.sums[tokens[near]] + weight) == 0;
          }
        }
      }
      rows.sizes.push_back(n_met);
      for (const int32_t context : Span<int32_t>{tally.met.data(), n_met}) {
        rows.columns.push_back(context);
        rows.values.push_back(static_cast<double>(std::exchange(tally.sums[context], 0)) / window);
      }
    }
  });
}

Index Contexts::nonzeros() const {
  Index count = 0;
  for (const Rows& rows : parts_) count += std::ssize(rows.columns);
  return count;
}

void Contexts::copy_to(CsrOutput<float> counts) const {
  require(counts.rows == n_terms_, "the counts have the wrong shape");
  int64_t* offset = counts.offsets;
  *offset = 0;
  for (const Rows& rows : parts_) {
    std::ranges::copy(rows.columns, counts.columns + *offset);
    std::ranges::copy(rows.values, counts.values + *offset);
    for (const int32_t size : rows.sizes) offset[1] = offset[0] + size, ++offset;
  }
}

}  // namespace matfac
