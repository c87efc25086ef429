#include "gibbs/gibbs.hpp"
#include "gibbs/normal.hpp"
#include "rows/half_sweep.hpp"

namespace matfac {
namespace {

constexpr Index kPacket = Eigen::internal::packet_traits<float>::size;
using Tile = Eigen::Matrix<float, kPacket, kPacket>;
using Packet = Eigen::Matrix<float, kPacket, 1>;

// One row's weighted regression, stored by coordinate so that each draw is a vectorised pass.
class RowSampler {
 public:
  RowSampler(const RowProblem<float>& problem, const SampledRows& way)
      : problem_(problem), way_(way), normals_(problem.fixed.cols) {}

  double operator()(Index i, float* x) {
    load(i, x);
    draw(i, x);
    if (!way_.residuals.empty()) {
      const Index count = problem_.cells.count(i);
      as_vector(way_.residuals.data + problem_.cells.offsets[i], count) =
          as_vector(line(kErrors), count).cwiseQuotient(as_vector(line(kRoots), count));
    }
    return as_vector(line(kErrors), length_).squaredNorm();
  }

 private:
  static constexpr Index kRoots = -2, kErrors = -1;

  // Coordinate d of the cells' fixed rows, or their errors, times the roots of their weights.
  float* line(Index d) { return storage_.data() + (d - kRoots) * stride_; }

  void load(Index i, const float* x) {
    const Csr<float> cells = problem_.cells;
    const Dense<const float> fixed = problem_.fixed;
    const Index first = cells.offsets[i], count = cells.count(i), last = cells.nonzeros() - 1;
    length_ = ceil_div(count, kLane) * kLane;
    const Index stride = stride_ = length_ | kLane;  // odd in cache lines, to use all cache sets
    const Index needed = (fixed.cols - kRoots) * stride;
    if (storage_.size() < needed) storage_.resize(needed);
    for (Index start = 0; start < length_; start += kPacket) {
      const float* sources[kPacket];
      Packet roots, errors;
      for (Index n = 0; n < kPacket; ++n) {
        const Index cell = first + std::min(start + n, count - 1), column = cells.columns[cell];
        sources[n] = fixed.row(column);
        roots[n] = start + n < count ? way_.column_weights[column] : 0;
        errors[n] = cells.values[cell] - problem_.shifts[column];
        prefetch(fixed.row(cells.columns[std::min(cell + kLane, last)]), fixed.cols);
      }
      roots = roots.cwiseSqrt();
      Packet sums[2] = {errors, Packet::Zero()};
      float* const lines = line(0) + start;
      for (Index d = 0; d < fixed.cols; d += kPacket) {
        Tile tile;
#pragma GCC unroll 16
        for (Index n = 0; n < kPacket; ++n) tile.col(n) = Packet::Map(sources[n] + d);
        tile.transposeInPlace();
#pragma GCC unroll 16
        for (Index n = 0; n < kPacket; ++n) {
          sums[n % 2] -= x[d + n] * tile.col(n);
          Packet::Map(lines + (d + n) * stride) = tile.col(n).cwiseProduct(roots);
        }
      }
      Packet::Map(line(kRoots) + start) = roots;
      Packet::Map(line(kErrors) + start) = (sums[0] + sums[1]).cwiseProduct(roots);
    }
  }

  // With y the line of a coordinate, e the errors and w the row's noise precision, it has
  //   precision = prior + w y·y,   mean = old + (w y·e - prior (old - prior mean)) / precision.
  void draw(Index i, float* x) {
    Random random(way_.draw.seed, i);
    for (Index d = 0; d < normals_.size(); d += kLane) {
      lane_at(&normals_[d]) = way_.draw.noise * normal_lane(random);
    }
    const float weight = 1 / problem_.penalties[i];
    const Index length = length_;
    float* const errors = line(kErrors);
    for (Index d = 0; d < problem_.rank; ++d) {
      const float* y = line(d);
      Lane products = Lane::Zero(), squares = Lane::Zero();
      for (Index n = 0; n < length; n += kLane) {
        products += lane_at(y + n) * lane_at(errors + n);
        squares += lane_at(y + n).square();
      }
      const float prior = problem_.column_penalties[d];
      const float variance = 1 / (prior + weight * squares.sum());
      const float pull = prior * (x[d] - problem_.means.row(i)[d]);
      const float to_mean = (weight * products.sum() - pull) * variance;
      const float step = (1 + way_.draw.reflection) * to_mean + normals_[d] * std::sqrt(variance);
      way_.centres.row(i)[d] = x[d] + to_mean;
      if (way_.variances.rows) way_.variances.row(i)[d] = variance;
      x[d] += step;
      for (Index n = 0; n < length; n += kLane) lane_at(errors + n) -= step * lane_at(y + n);
    }
  }

  const RowProblem<float>& problem_;
  const SampledRows& way_;
  Vector<float> normals_, storage_;
  Index length_ = 0, stride_ = 0;
};

}  // namespace

void draw_rows(RowProblem<float> problem, RowSolution<float> solution, SampledRows way,
               int threads) {
  const Csr<float> cells = problem.cells;
  const auto fits_rows = [&](auto matrix) {
    return matrix.rows == cells.rows && matrix.cols == problem.fixed.cols;
  };
  require(problem.weights.empty() && !problem.gram.rows && fits_rows(problem.means) &&
              problem.shifts.size == cells.cols,
          "a sampled problem has means and shifts, and neither cell weights nor a Gram matrix");
  require(way.column_weights.size == cells.cols && fits_rows(way.centres) &&
              (!way.variances.rows || fits_rows(way.variances)) &&
              (way.residuals.empty() || way.residuals.size == cells.nonzeros()),
          "the arrays of a draw disagree in shape");
  sweep_rows(problem, solution, 4 * problem.rank, 64, threads,
             [&] { return RowSampler(problem, way); });
}

}  // namespace matfac
