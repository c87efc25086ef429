// A first pass in float, a panel at a time, rules out nearly all items by bounds that allow for its
// rounding. The few that remain get their exact score, so no list depends on how work was grouped.
#include "topk/search.hpp"

#include <bit>
#include <utility>

#include "common/parallel.hpp"
#include "topk/seeker.hpp"

namespace matfac {
namespace {

using panel::kUsers, panel::kWidth, panel::Mask;

struct PanelSeeker : Seeker {
  Mask* closed;  // for each panel, the columns that this query must not list

  void close(size_t place) { closed[place / kWidth] |= Mask{1} << (place % kWidth); }
};

// Searches for a tile of queries at a time, which share each panel while it is in the cache.
class Searcher {
 public:
  Searcher(const Catalog& catalog, const Request& request, Index tile)
      : catalog_(catalog),
        request_(request),
        rank_(catalog.items.factors.cols),
        seekers_(tile),
        closed_(tile * (catalog.n_panels() + 1)) {}

  void run(Index begin, Index end, Dense<int32_t> items, Dense<double> scores) {
    std::fill(closed_.begin(), closed_.end(), 0);
    active_.clear();
    for (Index j = begin; j < end; ++j) {
      PanelSeeker& seeker = seekers_[j - begin];
      const Index row = request_.rows[j];
      const double base = request_.offset + request_.users.biases[row];
      seeker.start(catalog_, request_.users.factors.row(row), base, items.cols);
      seeker.closed = &closed_[(j - begin) * (catalog_.n_panels() + 1)];
      if (!request_.is_restricted.empty() && request_.is_restricted[j]) {
        scan(seeker, j, Request::columns_of(request_.allowed, j));
      } else if (request_.extra.rows) {
        scan(seeker, j, {catalog_.item_at.data(), catalog_.size()});
      } else {
        request_.for_each_excluded(j, [&](int32_t item) { seeker.close(catalog_.place_of[item]); });
        active_.push_back(&seeker);
      }
    }
    for (Index i = 0; i < catalog_.n_panels() && !active_.empty(); ++i) visit(i);
    for (Index j = begin; j < end; ++j) seekers_[j - begin].finish(items.row(j), scores.row(j));
  }

 private:
  // Scores candidates one by one.
  void scan(PanelSeeker& seeker, Index query, Span<const int32_t> candidates) {
    closed_to_.resize(catalog_.items.biases.size, -1);
    request_.for_each_excluded(query, [&](int32_t item) { closed_to_[item] = query; });
    const float* extra = request_.extra.rows ? request_.extra.row(query) : nullptr;
    for (const int32_t item : candidates) {
      if (std::exchange(closed_to_[item], query) == query) continue;
      seeker.offer_item(item, extra ? extra[item] : 0);
    }
  }

  void visit(Index i) {
    const Catalog::Reach rest = catalog_.reach_from[i];
    std::erase_if(active_,
                  [&](PanelSeeker* seeker) { return rest.bound(seeker->norm) < seeker->cutoff; });
    group_.resize(active_.size());
    Index size = 0;
    for (PanelSeeker* seeker : active_) {
      group_[size] = seeker;
      size += panel::bounds(catalog_.panel(i), seeker->norm).any_reaches(seeker->cutoff);
    }
    Index done = 0;
    for (; done + kUsers <= size; done += kUsers) sift<kUsers>(i, &group_[done]);
    for (; done < size; ++done) sift<1>(i, &group_[done]);
  }

  template <int Users>
  void sift(Index i, PanelSeeker* const* group) {
    const float* factors[Users];
    for (int u = 0; u < Users; ++u) factors[u] = group[u]->factors;
    const auto sums = panel::multiply<Users>(catalog_.panel(i), rank_, factors);
    alignas(64) float estimates[Users][kWidth];
    unsigned hopeful = 0;
#pragma GCC unroll 8
    for (int u = 0; u < Users; ++u) {
      sums[u].store(estimates[u]);
      hopeful |= unsigned{sums[u].any_reaches(group[u]->cutoff)} << u;
    }
    for (; hopeful; hopeful &= hopeful - 1) {
      const int u = std::countr_zero(hopeful);
      admit(*group[u], i, estimates[u]);
    }
  }

  void admit(PanelSeeker& seeker, Index i, const float* estimates) {
    const Index filled = std::min<Index>(kWidth, catalog_.size() - i * kWidth);
    Mask open = panel::reaching(estimates, seeker.cutoff) & ~seeker.closed[i];
    for (open &= ~Mask{0} >> (64 - filled); open; open &= open - 1) {
      const int column = std::countr_zero(open);
      seeker.offer_estimate(estimates[column], catalog_.item_at[i * kWidth + column]);
    }
  }

  const Catalog& catalog_;
  const Request& request_;
  Index rank_;
  std::vector<PanelSeeker> seekers_;
  std::vector<PanelSeeker*> active_, group_;
  std::vector<Mask> closed_;
  std::vector<Index> closed_to_;  // by item, the last scanned query that may not list it
};

// As many queries as keep a task short even if nothing is ruled out, and leave work for all
// threads.
Index tile_size(const Catalog& catalog, const Request& request, Index n, int threads) {
  const Index cost = catalog.size() * (catalog.items.factors.cols + 32) + 4096 * n;
  const Index tile = std::min((Index{1} << 31) / cost, ceil_div(request.rows.size, threads));
  return std::clamp<Index>(tile, 1, 32 * kUsers);
}

}  // namespace

void Request::check(const Catalog& catalog) const {
  const Index n_items = catalog.items.biases.size;
  require(users.factors.cols == catalog.items.factors.cols, "ranks differ");
  require(users.factors.rows == users.biases.size, "biases and factors differ in length");
  for (const int32_t row : rows) require(row >= 0 && row < users.biases.size, "no such user");
  for (const int32_t item : blocked_for_all) require(item >= 0 && item < n_items, "no such item");
  const auto fits = [&](Csr<float> lists, Index n_rows) {
    return !lists.offsets || (lists.rows == n_rows && lists.cols == n_items);
  };
  require(fits(seen, users.biases.size) && fits(blocked, rows.size) && fits(allowed, rows.size) &&
              (is_restricted.empty() || is_restricted.size == rows.size) &&
              (!extra.rows || (extra.rows == rows.size && extra.cols == n_items)),
          "the filters do not match the queries");
}

void search(const Catalog& catalog, const Request& request, Dense<int32_t> items,
            Dense<double> scores, int threads) {
  const Index count = request.rows.size;
  request.check(catalog);
  require(items.rows == count && scores.rows == count && items.cols == scores.cols,
          "the output does not match the queries");
  if (!items.cols) return;
  const Index tile = tile_size(catalog, request, items.cols, threads);
  parallel_for(
      ceil_div(count, tile), threads, [&] { return Searcher(catalog, request, tile); },
      [&](Index task, Searcher& searcher) {
        searcher.run(task * tile, std::min(count, (task + 1) * tile), items, scores);
      });
}

}  // namespace matfac
