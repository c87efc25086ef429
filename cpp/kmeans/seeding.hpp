#pragma once

#include "kmeans/points.hpp"

namespace matfac {

// Greedy k-means++: fills `chosen` with the rows of the starting means. Points are laid out in
// `order`, and each of the `draws`, in (0, 1], picks one: the first draw by weight, and then
// `n_trials` for each mean by weight times squared distance from the means so far.
template <class T>
void plus_plus(Points<T> points, Span<const int64_t> order, Span<const double> draws,
               Index n_trials, Span<int64_t> chosen, int threads);

}  // namespace matfac
