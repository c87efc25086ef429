#include "kmeans/kmeans.hpp"

#include <atomic>
#include <cmath>

#include "kmeans/scoring.hpp"

namespace matfac {
namespace {

template <class T>
T least(const T* scores, Index width) {
  auto low = load(scores);
  for (Index d = kLanes<T>; d < width; d += kLanes<T>)
    low = Eigen::internal::pmin(low, load(scores + d));
  return Eigen::internal::predux_min(low);
}

// The first of `count` positions that holds `score`, or else the last. It takes no branch.
template <class T>
int32_t position_of(T score, const T* scores, int32_t count) {
  int32_t found = count - 1;
  for (int32_t first = 0; first < count; first += kLine<T>) {
#pragma omp simd reduction(min : found)
    for (int32_t c = first; c < first + kLine<T>; ++c)
      found = std::min(found, scores[c] == score ? c : count);
  }
  return found;
}

}  // namespace

template <class T>
bool label_points(Points<T> points, Dense<const double> means, Span<int32_t> labels, int threads) {
  require(labels.size == points.rows(), "points and labels disagree in shape");
  const Centers<T> centers(means, points.origin);
  std::atomic<bool> is_finite = true;
  score_points(points, centers, threads, every_point, [&](Index i, const T* scores) {
    if (!std::isfinite(scores[0])) is_finite = false;
    labels[i] = position_of(least(scores, centers.slopes.cols), scores, means.rows);
  });
  return is_finite;
}

template <class T>
void assign_points(Points<T> points, Dense<const double> means, Assignment assignment,
                   int threads) {
  const Centers<T> centers(means, points.origin);
  const auto labels = assignment.labels;
  const auto slacks = assignment.slacks;
  const auto drifts = assignment.drifts;
  const Index width = centers.slopes.cols;
  require(labels.size == points.rows() && slacks.size == labels.size &&
              points.norms.size == labels.size && drifts.size == means.rows,
          "points and labels disagree in shape");
  const auto is_in_doubt = [=](Index i) { return !((slacks[i] -= drifts[labels[i]]) > 0); };
  score_points(points, centers, threads, is_in_doubt, [&](Index i, T* scores) {
    const T first = least(scores, width);
    if (scores[labels[i]] != first) labels[i] = position_of(first, scores, means.rows);
    scores[labels[i]] = std::numeric_limits<T>::infinity();
    const auto distance = [&](T score) {
      return std::sqrt(std::max(points.norms[i] + score, 0.0));
    };
    slacks[i] = distance(least(scores, width)) - distance(first);
  });
}

template <class T>
Index move_points(Points<T> points, Span<const int32_t> labels, Span<int32_t> counted,
                  Dense<double> sums, Span<int64_t> sizes, int threads) {
  const Index rows = points.rows(), cols = points.cols();
  require(labels.size == rows && counted.size == rows && points.weights.size == rows &&
              sums.cols == cols + 1 && sums.rows == sizes.size,
          "points and sums disagree in shape");
  std::vector<Index> moved;
  for (Index i = 0; i < rows; ++i) {
    if (labels[i] != counted[i] && points.weights[i] > 0) moved.push_back(i);
  }
  const auto add = [&](Index i, int32_t cluster, int sign) {
    double* const sum = sums.row(cluster);
    const double weight = sign * points.weights[i];
    if (const Csr<T>& x = points.sparse; x.offsets) {
      for (auto at = x.offsets[i]; at < x.offsets[i + 1]; ++at)
        sum[x.columns[at]] += weight * x.values[at];
    } else {
      for (Index j = 0; j < cols; ++j) sum[j] += weight * points.dense.row(i)[j];
    }
    sum[cols] += weight;
    if ((sizes[cluster] += sign) == 0) std::fill_n(sum, cols + 1, 0.0);  // drop the rounding
  };
  // Each task has its own clusters and adds their points in order, so any split gives the same
  // bits.
  const Index count = std::ssize(moved), run = 16 * task_rows(points, 1);
  const Index share = ceil_div(sums.rows, count * cols > 1 << 16 ? threads : 1);
  for (Index begin = 0; begin < count; begin += run) {
    parallel_tiles(sums.rows, share, threads, [&](Index first, Index last) {
      for (Index n = begin; n < std::min(count, begin + run); ++n) {
        const Index i = moved[n];
        if (first <= counted[i] && counted[i] < last) add(i, counted[i], -1);
        if (first <= labels[i] && labels[i] < last) add(i, labels[i], 1);
      }
    });
  }
  for (const Index i : moved) counted[i] = labels[i];
  return count;
}

template <class T>
void move_means(Points<T> points, Dense<const double> sums, Span<const int64_t> sizes,
                Dense<double> means, Dense<double> squares, int threads) {
  const Index cols = points.cols();
  require(means.cols == cols && sums.cols == cols + 1 && sums.rows == means.rows &&
              sizes.size == means.rows && points.origin.size == cols && squares.rows == 2 &&
              squares.cols == means.rows,
          "sums and means disagree in shape");
  parallel_tiles(means.rows, ceil_div(1 << 16, cols), threads, [&](Index begin, Index end) {
    for (Index c = begin; c < end; ++c) {
      const T* origin = points.origin.data;
      double *mean = means.row(c), step = 0, norm = 0;
      const double *sum = sizes[c] ? sums.row(c) : mean, weight = sizes[c] ? sum[cols] : 1;
#pragma omp simd reduction(+ : step, norm)
      for (Index j = 0; j < cols; ++j) {
        const double next = sum[j] / weight;
        step += (next - mean[j]) * (next - mean[j]);
        norm += (next - origin[j]) * (next - origin[j]);
        mean[j] = next;
      }
      squares.row(0)[c] = step, squares.row(1)[c] = norm;
    }
  });
}

template <class T>
void squared_distances(Points<T> points, Dense<const T> centers, Span<const int32_t> labels,
                       Span<double> out, int threads) {
  require(centers.cols == points.cols() && labels.size == points.rows() && out.size == labels.size,
          "points and centers disagree in shape");
  const Csr<T>& x = points.sparse;
  std::vector<double> norms(centers.rows);
  for (Index c = 0; x.offsets && c < centers.rows; ++c)
    norms[c] = row_of(centers, c).template cast<double>().squaredNorm();
  parallel_tiles(out.size, task_rows(points, 16), threads, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      if (!x.offsets) {
        out[i] = (row_of(points.dense, i) - row_of(centers, labels[i])).squaredNorm();
        continue;
      }
      double sum = norms[labels[i]];
      for (auto at = x.offsets[i]; at < x.offsets[i + 1]; ++at) {
        sum += x.values[at] * (x.values[at] - 2.0 * centers.row(labels[i])[x.columns[at]]);
      }
      out[i] = std::max(sum, 0.0);
    }
  });
}

template <class T>
void all_distances(Points<T> points, Dense<const double> means, Dense<T> out, int threads) {
  require(out.rows == points.rows() && out.cols == means.rows && points.norms.size == out.rows,
          "points and distances disagree in shape");
  const Centers<T> centers(means, points.origin);
  score_points(points, centers, threads, every_point, [=](Index i, const T* scores) {
    const T norm = points.norms[i], rounding = 16 * std::numeric_limits<T>::epsilon() * norm;
    for (Index c = 0; c < out.cols; ++c)
      out.row(i)[c] = std::sqrt(norm + scores[c] < rounding ? 0 : norm + scores[c]);
  });
}

#define MATFAC_INSTANTIATE(T)                                                                   \
  template bool label_points(Points<T>, Dense<const double>, Span<int32_t>, int);               \
  template void assign_points(Points<T>, Dense<const double>, Assignment, int);                 \
  template Index move_points(Points<T>, Span<const int32_t>, Span<int32_t>, Dense<double>,      \
                             Span<int64_t>, int);                                               \
  template void move_means(Points<T>, Dense<const double>, Span<const int64_t>, Dense<double>,  \
                           Dense<double>, int);                                                 \
  template void squared_distances(Points<T>, Dense<const T>, Span<const int32_t>, Span<double>, \
                                  int);                                                         \
  template void all_distances(Points<T>, Dense<const double>, Dense<T>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
