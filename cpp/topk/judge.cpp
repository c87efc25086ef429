#include "topk/judge.hpp"

#include <utility>

#include "common/parallel.hpp"
#include "topk/panel.hpp"
#include "topk/score.hpp"

namespace matfac {
namespace {

using panel::kUsers, panel::kWidth;

// Scores every candidate of a few queries in float, without their bases, which change no order.
class Ranker {
 public:
  Ranker(const Catalog& catalog, const Request& request)
      : catalog_(catalog), request_(request), by_place_(kUsers, catalog.n_panels() * kWidth) {}

  void score_members(Index begin, Index end) {
    const float* factors[kUsers];
    for (Index u = 0; u < kUsers; ++u) factors[u] = factors_of(std::min(begin + u, end - 1));
    for (Index i = 0; i < catalog_.n_panels(); ++i) {
      const auto sums =
          panel::multiply<kUsers>(catalog_.panel(i), catalog_.items.factors.cols, factors);
#pragma GCC unroll 8
      for (int u = 0; u < kUsers; ++u) sums[u].store(&by_place_(u, i * kWidth));
    }
  }

  double area(Index query, Index slot, Span<const int32_t> relevant) {
    gather_candidates(query, slot);
    positives_.clear();
    for (const int32_t item : relevant) {
      if (item >= std::ssize(by_item_) || std::isnan(by_item_[item])) continue;
      positives_.push_back(std::exchange(by_item_[item], NAN));
    }
    std::erase_if(by_item_, [](float score) { return std::isnan(score); });
    double halves = 0;
    for (const float positive : positives_) {
      uint32_t count = 0;
      for (const float other : by_item_) count += (positive > other) + (positive >= other);
      halves += count;
    }
    return halves / (2.0 * positives_.size() * by_item_.size());
  }

 private:
  const float* factors_of(Index query) const {
    return request_.users.factors.row(request_.rows[query]);
  }

  // Leaves NaN for each item that is no candidate.
  void gather_candidates(Index query, Index slot) {
    by_item_.assign(catalog_.items.biases.size, NAN);
    if (!request_.is_restricted.empty() && request_.is_restricted[query]) {
      for (const int32_t item : Request::columns_of(request_.allowed, query)) {
        by_item_[item] = static_cast<float>(score_item(0, factors_of(query), catalog_.items, item));
      }
    } else {
      for (Index place = 0; place < catalog_.size(); ++place) {
        by_item_[catalog_.item_at[place]] = by_place_(slot, place);
      }
    }
    if (request_.extra.rows) {
      as_vector(by_item_.data(), std::ssize(by_item_)) += row_of(request_.extra, query);
    }
    request_.for_each_excluded(query, [&](int32_t item) { by_item_[item] = NAN; });
  }

  const Catalog& catalog_;
  const Request& request_;
  Matrix<float> by_place_;
  std::vector<float> by_item_, positives_;
};

}  // namespace

void mark_hits(Csr<float> relevant, Csr<float> seen, Span<const int32_t> rows,
               Dense<const int32_t> lists, Dense<bool> hits, Span<int32_t> n_relevant,
               int threads) {
  constexpr Index kTile = 512;
  require(relevant.rows == rows.size && lists.rows == rows.size && hits.rows == rows.size &&
              n_relevant.size == rows.size && hits.cols == lists.cols && seen.cols <= relevant.cols,
          "the lists do not match the held-out items");
  parallel_for(
      ceil_div(rows.size, kTile), threads, [&] { return std::vector<Index>(relevant.cols, -1); },
      [&](Index task, std::vector<Index>& marks) {
        for (Index j = task * kTile; j < std::min(rows.size, (task + 1) * kTile); ++j) {
          const Index is_seen = 2 * j, is_relevant = 2 * j + 1;  // older marks are lower
          for (const int32_t item : Request::columns_of(seen, rows[j])) marks[item] = is_seen;
          int32_t count = 0;
          for (const int32_t item : Request::columns_of(relevant, j)) {
            if (marks[item] < is_seen) marks[item] = is_relevant, ++count;
          }
          n_relevant[j] = count;
          for (Index k = 0; k < lists.cols; ++k) {
            const int32_t item = lists.row(j)[k];
            hits.row(j)[k] = item >= 0 && marks[item] == is_relevant;
          }
        }
      });
}

void areas_under_curve(const Catalog& catalog, const Request& request, Csr<float> relevant,
                       Span<double> areas, int threads) {
  request.check(catalog);
  require(relevant.rows == request.rows.size && areas.size == relevant.rows, "lengths differ");
  parallel_for(
      ceil_div(areas.size, kUsers), threads, [&] { return Ranker(catalog, request); },
      [&](Index task, Ranker& ranker) {
        const Index begin = task * kUsers, end = std::min(areas.size, begin + kUsers);
        ranker.score_members(begin, end);
        for (Index j = begin; j < end; ++j) {
          areas[j] = ranker.area(j, j - begin, Request::columns_of(relevant, j));
        }
      });
}

}  // namespace matfac
