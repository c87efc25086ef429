// k-means as X ≈ Z·M, where each row of Z holds a single 1. Distances come from products with Mᵀ.
#pragma once

#include "common/views.hpp"

namespace matfac {

// One of `dense` and `sparse` is given.
template <class T>
struct Points {
  Dense<const T> dense;
  Csr<T> sparse;
  Span<const double> weights;
  Span<const double> norms;  // |x - origin|²

  Index rows() const { return sparse.offsets ? sparse.rows : dense.rows; }
  Index cols() const { return sparse.offsets ? sparse.cols : dense.cols; }
};

// |x - center c|² = norm of x + x·slopes[:, c] + offsets[c]. Rows of `slopes` hold whole cache
// lines, and the offsets of the padding are infinite.
template <class T>
struct Centers {
  Dense<const T> slopes;
  Span<const T> offsets;
};

// Hamerly's bound: a point keeps its label while the centers have moved less than its `slack`, the
// distance to its second center minus that to its first. `drifts` has, for each label, how far that
// center has just moved plus the most that another has.
struct Assignment {
  Span<int32_t> labels;
  Span<double> slacks;
  Span<const double> drifts;
};

// Labels each point with its nearest center.
template <class T>
void assign_points(Points<T> points, Centers<T> centers, Assignment assignment, int threads);

// Keeps `sums` = Zᵀ·[X 1], with weights, and `sizes`, the clusters' numbers of points, up to date:
// moves each point from the cluster where it is `counted` (-1 for none) to that of its label.
// Returns how many moved. Points of weight 0 are never counted.
template <class T>
Index move_points(Points<T> points, Span<const int32_t> labels, Span<int32_t> counted,
                  Dense<double> sums, Span<int64_t> sizes, int threads);

// out[i] = |x_i - centers[labels[i]]|², without the cancellation of a product.
template <class T>
void squared_distances(Points<T> points, Dense<const T> centers, Span<const int32_t> labels,
                       Span<double> out, int threads);

// For k-means++: trials[c, i] = min(nearest[i], weight of x_i · |x_i - center c|²).
template <class T>
void try_centers(Points<T> points, Centers<T> centers, Span<const double> nearest,
                 Dense<double> trials, int threads);

}  // namespace matfac
