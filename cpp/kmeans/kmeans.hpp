// k-means as X ≈ Z·M, where each row of Z holds a single 1. Distances come from products with Mᵀ.
#pragma once

#include "kmeans/points.hpp"

namespace matfac {

// Hamerly's bound: a point keeps its label while the centers have moved less than its `slack`, the
// distance to its second center minus that to its first. `drifts` has, for each label, how far that
// center has just moved plus the most that another has.
struct Assignment {
  Span<int32_t> labels;
  Span<double> slacks;
  Span<const double> drifts;
};

// Labels each point with its nearest mean, and needs no weights or norms. If a cell is not finite,
// returns false.
template <class T>
bool label_points(Points<T> points, Dense<const double> means, Span<int32_t> labels, int threads);

// The same for the points whose label is in doubt, whose bounds are then renewed.
template <class T>
void assign_points(Points<T> points, Dense<const double> means, Assignment assignment, int threads);

// Keeps `sums` = Zᵀ·[X 1], with weights, and `sizes`, the clusters' numbers of points, up to date:
// moves each point from the cluster where it is `counted` (-1 for none) to that of its label.
// Returns how many moved. Points of weight 0 are never counted.
template <class T>
Index move_points(Points<T> points, Span<const int32_t> labels, Span<int32_t> counted,
                  Dense<double> sums, Span<int64_t> sizes, int threads);

// Moves the mean of each cluster that has points to where `sums` puts it. The two rows of `squares`
// get each mean's squared move, and its squared distance from the origin.
template <class T>
void move_means(Points<T> points, Dense<const double> sums, Span<const int64_t> sizes,
                Dense<double> means, Dense<double> squares, int threads);

// out[i] = |x_i - centers[labels[i]]|², without the cancellation of a product.
template <class T>
void squared_distances(Points<T> points, Dense<const T> centers, Span<const int32_t> labels,
                       Span<double> out, int threads);

// out[i, c] = |x_i - means[c]|, or 0 where that is all rounding.
template <class T>
void all_distances(Points<T> points, Dense<const double> means, Dense<T> out, int threads);

}  // namespace matfac
