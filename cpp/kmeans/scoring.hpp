// The distances of points from centers, as products with the centers' transpose.
#pragma once

#include "common/parallel.hpp"
#include "kmeans/points.hpp"
#include "products/kernels.hpp"
#include "products/packets.hpp"

namespace matfac {

// |x - center c|² = norm of x + x·slopes[:, c] + offsets[c]. Rows of `slopes` hold whole cache
// lines, and the offsets of the padding are infinite.
template <class T>
class Centers {
  AlignedVector<T> cells_;

 public:
  Dense<T> slopes;
  AlignedVector<T> offsets;

  // Room for `count` centers, with slopes of zero.
  Centers(Index count, Index cols) {
    const Index width = ceil_div(count, kLine<T>) * kLine<T>;
    cells_.resize(cols * width);
    slopes = {cells_.data(), cols, width, width};
    offsets.resize(width, std::numeric_limits<T>::infinity());
  }
  Centers(const Centers&) = delete;

  Centers(Dense<const double> means, Span<const T> origin) : Centers(means.rows, means.cols) {
    require(origin.size == means.cols, "points and centers disagree in shape");
    place(means.rows, [&](Index c) { return means.row(c); }, origin);
  }

  // Sets the first `count` centers to the arrays that center(c) gives.
  template <class Center>
  void place(Index count, Center center, Span<const T> origin) {
    constexpr Index kRun = 64;  // rows of the slopes that stay in cache while they are filled
    std::vector<double> sums(count);
    for (Index begin = 0; begin < origin.size; begin += kRun) {
      const Index size = std::min(kRun, origin.size - begin);
      for (Index c = 0; c < count; ++c) {
        const auto* from = center(c) + begin;
        T run[kRun];
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (Index j = 0; j < size; ++j) {
          const T shifted = from[j] - origin[begin + j];
          run[j] = -2 * shifted;
          sum += shifted * (shifted + 2.0 * origin[begin + j]);
        }
        sums[c] += sum;
        for (Index j = 0; j < size; ++j) slopes.row(begin + j)[c] = run[j];
      }
    }
    std::copy(sums.begin(), sums.end(), offsets.begin());
  }
};

inline constexpr Index kScoredBatch = 48;

template <class T>
Index task_rows(const Points<T>& points, Index width) {
  const Index cells =
      points.sparse.offsets ? points.sparse.nonzeros() : points.rows() * points.cols();
  const Index row_work = (cells / std::max<Index>(points.rows(), 1) + 8) * width;
  return kScoredBatch / 4 * std::clamp<Index>((1 << 18) / row_work, 1, 512);
}

// Scores chosen points against all centers, a batch at a time.
template <class T>
class Scorer {
 public:
  Scorer(const Points<T>& points, const Centers<T>& centers)
      : points_(points),
        centers_(centers),
        scores_(kScoredBatch * centers.slopes.cols),
        gathered_(kScoredBatch * points.dense.cols) {}

  // Calls use(i, scores) for each wanted point, with its squared distances less its norm.
  template <class Wanted, class Use>
  void run(Index begin, Index end, Wanted&& wanted, Use&& use) {
    for (Index i = begin; i < end;) {
      Index count = 0;
      for (; i < end && count < kScoredBatch; ++i) {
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
        combine_rows<T>({x.columns + at, x.count(i)}, x.values + at, centers_.slopes, scores.row(n),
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
  Index chosen_[kScoredBatch];
};

inline constexpr auto every_point = [](Index) { return true; };

template <class T, class Wanted, class Use>
void score_points(const Points<T>& points, const Centers<T>& centers, int threads, Wanted wanted,
                  Use use) {
  const Index width = centers.slopes.cols;
  require(centers.slopes.rows == points.cols() && width > 0,
          "points and centers disagree in shape");
  const Index tile = task_rows(points, width);
  const auto make_scorer = [&] { return Scorer<T>(points, centers); };
  parallel_for(ceil_div(points.rows(), tile), threads, make_scorer, [&](Index task, auto& scorer) {
    scorer.run(task * tile, std::min(points.rows(), (task + 1) * tile), wanted, use);
  });
}

}  // namespace matfac
