#include "neighbours/similar.hpp"

#include <utility>

#include "common/parallel.hpp"

namespace matfac {
namespace {

struct alignas(8) Overlap {
  float product = 0, count = 0;
};

struct Neighbour {
  int32_t column;
  float similarity;
};

// One worker's sums against every candidate, all zero between queries.
class Search {
 public:
  Search(Csr<float> candidates, float shrinkage)
      : candidates_(candidates), shrinkage_(shrinkage), overlaps_(candidates.cols) {}

  // The best `limit` neighbours of a query, by column.
  const std::vector<Neighbour>& run(Csr<float> queries, Index query, int32_t excluded,
                                    Index limit) {
    Index visits = 0;
    Overlap* overlaps = overlaps_.data();
    for_each_shared(queries, query, [&](int32_t column, float product) {
      overlaps[column] = {overlaps[column].product + product, overlaps[column].count + 1};
      ++visits;
    });
    if (excluded >= 0) overlaps[excluded] = {};
    found_.clear();
    floor_ = 0;
    if (visits < candidates_.cols) {
      for_each_shared(queries, query, [&](int32_t column, float) { collect(column, limit); });
    } else {
      for (int32_t column = 0; column < candidates_.cols; ++column) collect(column, limit);
    }
    keep_best(limit);
    std::ranges::sort(found_, {}, &Neighbour::column);
    return found_;
  }

 private:
  template <class Visit>
  void for_each_shared(Csr<float> queries, Index query, Visit&& visit) const {
    const Csr<float> candidates = candidates_;
    for (Index n = queries.offsets[query]; n < queries.offsets[query + 1]; ++n) {
      const float value = queries.values[n];
      const Index end = candidates.offsets[queries.columns[n] + 1];
#pragma GCC unroll 4
      for (Index m = candidates.offsets[queries.columns[n]]; m < end; ++m) {
        visit(candidates.columns[m], value * candidates.values[m]);
      }
    }
  }

  void collect(int32_t column, Index limit) {
    const auto [product, count] = std::exchange(overlaps_[column], {});
    if (product <= floor_) return;
    found_.push_back({column, product * count / (count + shrinkage_)});
    if (std::ssize(found_) == 3 * limit) keep_best(limit);
  }

  // Ties go to the lower column, whatever the order of collection.
  void keep_best(Index limit) {
    if (std::ssize(found_) <= limit) return;
    std::ranges::nth_element(found_, found_.begin() + limit - 1, {}, [](Neighbour neighbour) {
      return std::pair(-neighbour.similarity, neighbour.column);
    });
    found_.resize(limit);
    floor_ = 0.999f * found_.back().similarity;
  }

  Csr<float> candidates_;
  float shrinkage_, floor_ = 0;  // no product at or below `floor_` can be among the best
  std::vector<Overlap> overlaps_;
  std::vector<Neighbour> found_;
};

}  // namespace

void most_similar(Csr<float> queries, Csr<float> candidates, Span<const int32_t> excluded,
                  float shrinkage, Dense<int32_t> neighbours, Dense<float> similarities,
                  int threads) {
  const Index limit = neighbours.cols;
  require(queries.cols == candidates.rows && excluded.size == queries.rows, "shapes differ");
  require(neighbours.rows == queries.rows && similarities.rows == queries.rows &&
              similarities.cols == limit && limit > 0,
          "the results have the wrong shape");
  const auto cuts = balanced_cuts(queries.offsets, queries.rows, 1 << 12, 16);
  parallel_for(
      std::ssize(cuts) - 1, threads, [&] { return Search(candidates, shrinkage); },
      [&](Index task, Search& search) {
        for (Index query = cuts[task]; query < cuts[task + 1]; ++query) {
          require(excluded[query] < candidates.cols, "a code is out of range");
          const auto& found = search.run(queries, query, excluded[query], limit);
          for (Index n = 0; n < limit; ++n) {
            const Neighbour neighbour = n < std::ssize(found) ? found[n] : Neighbour{-1, 0};
            neighbours.row(query)[n] = neighbour.column;
            similarities.row(query)[n] = neighbour.similarity;
          }
        }
      });
}

}  // namespace matfac
