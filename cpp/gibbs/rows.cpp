#include "common/parallel.hpp"
#include "gibbs/gibbs.hpp"
#include "gibbs/normal.hpp"

namespace matfac {
namespace {

constexpr Index kPacket = Eigen::internal::packet_traits<float>::size;
using Tile = Eigen::Matrix<float, kPacket, kPacket>;
using Packet = Eigen::Matrix<float, kPacket, 1>;

// One row's weighted regression, stored by coordinate so that each draw is one vectorised pass.
class RowSampler {
 public:
  RowSampler(const RowLikelihood& likelihood, const RowPrior& prior, Draw draw)
      : likelihood_(likelihood), prior_(prior), draw_(draw), normals_(likelihood.other.cols) {}

  void load(Index u, const float* row) {
    const Csr<float>& targets = likelihood_.targets;
    const Dense<const float> other = likelihood_.other;
    const Index first = targets.offsets[u], count = targets.count(u);
    length_ = ceil_div(count, kLane) * kLane;
    stride_ = length_ | kLane;  // an odd number of cache lines spreads over the cache's sets
    if (storage_.size() < (other.cols + 1) * stride_) storage_.resize((other.cols + 1) * stride_);
    for (Index start = 0; start < length_; start += kPacket) {
      const float* sources[kPacket];
      Packet roots, errors;
      for (Index n = 0; n < kPacket; ++n) {
        const Index entry = first + std::min(start + n, count - 1);
        sources[n] = other.row(targets.columns[entry]);
        roots[n] = start + n < count ? likelihood_.other_weights[targets.columns[entry]] : 0;
        errors[n] = targets.values[entry] - sources[n][0];
        const Index ahead = std::min<Index>(entry + kLane, targets.nonzeros() - 1);
        prefetch(other.row(targets.columns[ahead]), other.cols);
      }
      roots = roots.cwiseSqrt();
      Packet sums[2] = {errors, Packet::Zero()};
      for (Index f = 0; f < other.cols; f += kPacket) {
        Tile tile;
#pragma GCC unroll 16
        for (Index n = 0; n < kPacket; ++n) tile.col(n) = Packet::Map(sources[n] + f);
        tile.transposeInPlace();
        if (f == 0) tile.col(0).setOnes();
#pragma GCC unroll 16
        for (Index n = 0; n < kPacket; ++n) {
          sums[n % 2] -= row[f + n] * tile.col(n);
          Packet::Map(line(f + n) + start) = tile.col(n).cwiseProduct(roots);
        }
      }
      Packet::Map(line(-1) + start) = (sums[0] + sums[1]).cwiseProduct(roots);
    }
  }

  // With x the line of coordinate f and e the residuals, that coordinate has
  //   precision = prior + w x·x,   mean = old + (w x·e - prior (old - prior mean)) / precision.
  void draw(Index u, float* row, float* centre) {
    Random random(draw_.seed, u);
    for (Index f = 0; f < normals_.size(); f += kLane) {
      lane_at(&normals_[f]) = draw_.noise * normal_lane(random);
    }
    const float weight = likelihood_.weights[u];
    float* errors = line(-1);
    for (Index f = 0; f < prior_.precisions.size; ++f) {
      const float* x = line(f);
      Lane products = Lane::Zero(), squares = Lane::Zero();
      for (Index n = 0; n < length_; n += kLane) {
        products += lane_at(x + n) * lane_at(errors + n);
        squares += lane_at(x + n).square();
      }
      const float prior = prior_.precisions[f], variance = 1 / (prior + weight * squares.sum());
      const float pull = prior * (row[f] - prior_.means.row(u)[f]);
      const float to_mean = (weight * products.sum() - pull) * variance;
      const float step = (1 + draw_.reflection) * to_mean + normals_[f] * std::sqrt(variance);
      centre[f] = row[f] + to_mean;
      row[f] += step;
      for (Index n = 0; n < length_; n += kLane) lane_at(errors + n) -= step * lane_at(x + n);
    }
  }

  float squared_error() { return as_vector(line(-1), length_).squaredNorm(); }

  void write_residuals(float* residuals, Index count) {
    as_vector(residuals, count) =
        as_vector(line(-1), count).cwiseQuotient(as_vector(line(0), count));
  }

 private:
  // Coordinate f of the other side's rows, or for -1 the residuals, times the roots of weights.
  float* line(Index f) { return storage_.data() + (f + 1) * stride_; }

  RowLikelihood likelihood_;
  RowPrior prior_;
  Draw draw_;
  Vector<float> normals_, storage_;
  Index length_ = 0, stride_ = 0;
};

}  // namespace

void draw_rows(RowLikelihood likelihood, RowPrior prior, Draw draw, Dense<float> rows,
               Dense<float> centres, Span<float> errors, Span<float> residuals, int threads) {
  const Csr<float> targets = likelihood.targets;
  const Index width = rows.cols;
  require(width % kLane == 0 && prior.precisions.size <= width, "rows must be padded");
  require(likelihood.other.cols == width && prior.means.cols == width && centres.cols == width,
          "widths differ");
  for (Index size :
       {rows.rows, centres.rows, prior.means.rows, errors.size, likelihood.weights.size}) {
    require(size == targets.rows, "the numbers of rows differ");
  }
  require(likelihood.other.rows == targets.cols && likelihood.other_weights.size == targets.cols,
          "the numbers of columns differ");
  require(residuals.empty() || residuals.size == targets.nonzeros(), "lengths differ");
  const auto cuts = balanced_cuts(targets.offsets, targets.rows, 1 << 14, 64);
  parallel_for(
      std::ssize(cuts) - 1, threads, [&] { return RowSampler(likelihood, prior, draw); },
      [&](Index task, RowSampler& sampler) {
        for (Index u = cuts[task]; u < cuts[task + 1]; ++u) {
          sampler.load(u, rows.row(u));
          sampler.draw(u, rows.row(u), centres.row(u));
          errors[u] = sampler.squared_error();
          if (!residuals.empty()) {
            sampler.write_residuals(residuals.data + targets.offsets[u], targets.count(u));
          }
        }
      });
}

}  // namespace matfac
