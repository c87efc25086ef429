#include "kmeans/seeding.hpp"

#include "kmeans/scoring.hpp"

namespace matfac {
namespace {

// Makes these rows the centers in place of the `previous` ones. Sparse rows cost only their
// entries.
template <class T>
void place_rows(const Points<T>& points, const std::vector<Index>& rows,
                const std::vector<Index>& previous, Centers<T>& centers) {
  const Csr<T>& x = points.sparse;
  if (!x.offsets) {
    centers.place(rows.size(), [&](Index c) { return points.dense.row(rows[c]); }, points.origin);
    return;
  }
  const auto write = [&](const std::vector<Index>& some, T scale) {
    for (size_t c = 0; c < some.size(); ++c) {
      centers.offsets[c] = points.norms[some[c]];
      for (auto at = x.offsets[some[c]]; at < x.offsets[some[c] + 1]; ++at)
        centers.slopes.row(x.columns[at])[c] = scale * x.values[at];
    }
  };
  write(previous, 0);
  write(rows, -2);
}

}  // namespace

template <class T>
void plus_plus(Points<T> points, Span<const int64_t> order, Span<const double> draws,
               Index n_trials, Span<int64_t> chosen, int threads) {
  const Index n = points.rows();
  require(n > 0 && order.size == n && points.weights.size == n && points.norms.size == n &&
              points.origin.size == points.cols() && n_trials > 0 &&
              draws.size == 1 + (chosen.size - 1) * n_trials,
          "points and draws disagree in shape");
  Centers<T> centers(n_trials, points.cols());
  // Each trial has every point's weighted squared distance from its nearest mean, if it is kept.
  std::vector<AlignedVector<double>> trials(n_trials, AlignedVector<double>(n));
  AlignedVector<double> nearest(n, HUGE_VAL), totals(n), inertias;
  std::vector<Index> candidates, previous;
  const double* draw = draws.data;
  for (Index index = 0; index < chosen.size; ++index) {
    const double* chances = index ? nearest.data() : points.weights.data;
    double total = 0;
    for (Index i = 0; i < n; ++i) totals[i] = total += chances[order[i]];
    candidates.resize(index ? n_trials : 1);
    for (Index& row : candidates)
      row = order[std::lower_bound(totals.data(), &totals.back(), *draw++ * total) - totals.data()];
    place_rows(points, candidates, previous, centers);
    previous = candidates;

    const Index count = std::ssize(candidates);
    const auto try_point = [&](Index i, const T* scores) {
      const double norm = points.norms[i], weight = points.weights[i], most = nearest[i];
      for (Index c = 0; c < count; ++c)
        trials[c][i] = std::min(most, weight * std::max(norm + scores[c], 0.0));
    };
    score_points(points, centers, threads, every_point, try_point);
    inertias.resize(count);
    for (Index c = 0; c < count; ++c) inertias[c] = as_vector(trials[c].data(), n).sum();
    // Rounding must not break a tie.
    const double enough = *std::min_element(inertias.begin(), inertias.end()) * (1 + 1e-10);
    Index best = 0;
    while (inertias[best] > enough) ++best;
    chosen[index] = candidates[best];
    nearest.swap(trials[best]);
  }
}

#define MATFAC_INSTANTIATE(T)                                                        \
  template void plus_plus(Points<T>, Span<const int64_t>, Span<const double>, Index, \
                          Span<int64_t>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
