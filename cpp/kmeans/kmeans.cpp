#include "kmeans/kmeans.hpp"

#include <cmath>

#include "common/parallel.hpp"
#include "products/kernels.hpp"
#include "products/packets.hpp"

namespace matfac {
namespace {

constexpr Index kBatch = 48;

template <class T>
Index task_rows(const Points<T>& points, Index width) {
  const Index cells =
      points.sparse.offsets ? points.sparse.nonzeros() : points.rows() * points.cols();
  const Index row_work = (cells / std::max<Index>(points.rows(), 1) + 8) * width;
  return kBatch * std::clamp<Index>((1 << 17) / row_work, 1, 128);
}

// Scores chosen points against all centers, a batch at a time.
template <class T>
class Scorer {
 public:
  Scorer(const Points<T>& points, const Centers<T>& centers)
      : points_(points),
        centers_(centers),
        scores_(kBatch * centers.slopes.cols),
        gathered_(kBatch * points.dense.cols) {}

  // Calls use(i, scores) for each wanted point, with its squared distances less its norm.
  template <class Wanted, class Use>
  void run(Index begin, Index end, Wanted&& wanted, Use&& use) {
    for (Index i = begin; i < end;) {
      Index count = 0;
      for (; i < end && count < kBatch; ++i) {
        chosen_[count] = i;
        count += wanted(i);
      }
      if (count) score(count);
      for (Index n = 0; n < count; ++n) use(chosen_[n], &scores_[n * centers_.slopes.cols]);
    }
  }

 private:
  void score(Index count) {
    const Index width = centers_.slopes.cols, cols = points_.cols();
    const Dense<T> scores{scores_.data(), count, width, width};
    for (Index n = 0; n < count; ++n) {
      for (Index d = 0; d < width; d += kLine<T>)
        line_at(scores.row(n) + d) = line_at(&centers_.offsets[d]);
    }
    if (const Csr<T>& x = points_.sparse; x.offsets) {
      for (Index n = 0; n < count; ++n) {
        const Index i = chosen_[n], at = x.offsets[i];
        combine_rows({x.columns + at, x.count(i)}, x.values + at, centers_.slopes, scores.row(n),
                     true);
      }
      return;
    }
    Dense<const T> rows = points_.dense.slice(chosen_[0], chosen_[count - 1] + 1);
    if (rows.rows > count) {
      for (Index n = 0; n < count; ++n)
        std::copy_n(points_.dense.row(chosen_[n]), cols, &gathered_[n * cols]);
      rows = {gathered_.data(), count, cols, cols};
    }
    multiply_block<T>(rows, centers_.slopes, scores, true);
  }

  const Points<T>& points_;
  const Centers<T>& centers_;
  AlignedVector<T> scores_, gathered_;
  Index chosen_[kBatch];
};

template <class T, class Wanted, class Use>
void score_points(const Points<T>& points, const Centers<T>& centers, int threads, Wanted wanted,
                  Use use) {
  const Index width = centers.slopes.cols;
  require(centers.slopes.rows == points.cols() && centers.offsets.size == width && width > 0 &&
              width % kLine<T> == 0 && points.norms.size == points.rows(),
          "points and centers disagree in shape");
  const Index tile = task_rows(points, width);
  const auto make_scorer = [&] { return Scorer<T>(points, centers); };
  parallel_for(ceil_div(points.rows(), tile), threads, make_scorer, [&](Index task, auto& scorer) {
    scorer.run(task * tile, std::min(points.rows(), (task + 1) * tile), wanted, use);
  });
}

template <class T>
T least(const T* scores, Index width) {
  auto low = load(scores);
  for (Index d = kLanes<T>; d < width; d += kLanes<T>)
    low = Eigen::internal::pmin(low, load(scores + d));
  return Eigen::internal::predux_min(low);
}

}  // namespace

template <class T>
void assign_points(Points<T> points, Centers<T> centers, Assignment assignment, int threads) {
  const auto labels = assignment.labels;
  const auto slacks = assignment.slacks;
  const auto drifts = assignment.drifts;
  const Index width = centers.slopes.cols;
  require(labels.size == points.rows() && slacks.size == labels.size && drifts.size <= width,
          "points and labels disagree in shape");
  const auto is_in_doubt = [=](Index i) { return !((slacks[i] -= drifts[labels[i]]) > 0); };
  score_points(points, centers, threads, is_in_doubt, [&](Index i, T* scores) {
    const T first = least(scores, width);
    if (scores[labels[i]] != first) {
      labels[i] = static_cast<int32_t>(std::find(scores, scores + drifts.size - 1, first) - scores);
    }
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
  const Index count = std::ssize(moved), run = 1024 * task_rows(points, 1) / 128;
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
void squared_distances(Points<T> points, Dense<const T> centers, Span<const int32_t> labels,
                       Span<double> out, int threads) {
  require(centers.cols == points.cols() && labels.size == points.rows() && out.size == labels.size,
          "points and centers disagree in shape");
  const Csr<T>& x = points.sparse;
  std::vector<double> norms(centers.rows);
  for (Index c = 0; x.offsets && c < centers.rows; ++c) {
    for (Index j = 0; j < centers.cols; ++j)
      norms[c] += double{centers.row(c)[j]} * centers.row(c)[j];
  }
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
void try_centers(Points<T> points, Centers<T> centers, Span<const double> nearest,
                 Dense<double> trials, int threads) {
  require(nearest.size == points.rows() && trials.cols == nearest.size &&
              points.weights.size == nearest.size && trials.rows <= centers.offsets.size,
          "points and trials disagree in shape");
  score_points(
      points, centers, threads, [](Index) { return true; },
      [=](Index i, const T* scores) {
        const double norm = points.norms[i], weight = points.weights[i], most = nearest[i];
        for (Index c = 0; c < trials.rows; ++c) {
          trials.row(c)[i] = std::min(most, weight * std::max(norm + scores[c], 0.0));
        }
      });
}

#define MATFAC_INSTANTIATE(T)                                                                   \
  template void assign_points(Points<T>, Centers<T>, Assignment, int);                          \
  template Index move_points(Points<T>, Span<const int32_t>, Span<int32_t>, Dense<double>,      \
                             Span<int64_t>, int);                                               \
  template void squared_distances(Points<T>, Dense<const T>, Span<const int32_t>, Span<double>, \
                                  int);                                                         \
  template void try_centers(Points<T>, Centers<T>, Span<const double>, Dense<double>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
