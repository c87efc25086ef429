#include "rows/absorb.hpp"

#include <cmath>

#include "products/products.hpp"
#include "rows/half_sweep.hpp"
#include "rows/ways.hpp"

namespace matfac {
namespace {

enum { kUsers, kItems };
enum Group : uint8_t { kUntouched = 0, kFar = 1, kNear = 2, kWellKnown = 4 };

constexpr Index kManyRatings = 300;  // a row with more gains little from reading the old ones
constexpr Index kMomentSample = 512;

// One side's least-squares problem. A row's last unknown is its bias over √spread; while its side
// is fixed, that column is √spread.
class Mover {
 public:
  Mover(const Absorption& model, int side, int threads)
      : model_(model),
        own_(model.sides[side]),
        other_(model.sides[1 - side]),
        threads_(threads),
        size_(own_.rows.rows),
        width_(own_.rows.cols),
        groups_(size_),
        active_(size_),
        penalties_(size_),
        weights_(size_),
        shifts_(other_.rows.rows),
        losses_(size_) {
    require(own_.added.rows == size_ && own_.counts.size == size_ && own_.biases.size == size_ &&
                model.rank + model.has_biases <= width_,
            "the arrays of an update disagree in shape");
    for (Index i = 0; i < size_; ++i) {
      const Index count = own_.counts[i], added = own_.added.count(i);
      require(added <= count && count < model.penalties.size, "a count of ratings is out of range");
      penalties_[i] = penalty(count);
      if (added)
        groups_[i] = added > kNewShare * count ? kFar : count > kManyRatings ? kWellKnown : kNear;
    }
  }

  // Moves rows by the δ that minimises Σ_added (e - δ·y)² + δᵀ(n_old·C + λ)δ. This is recursive
  // least squares, with the mean yyᵀ of all ratings, C, standing in for each of a row's old ones.
  // A bias's own penalty counts as that many old ratings.
  void step(int groups) {
    auto problem = pose(own_.added);
    for (Index i = 0; i < size_; ++i) weights_[i] = old_count(i) + std::max(own_.bias_reg, 0.f);
    problem.gram = moments();
    problem.gram_weights = {weights_.data(), size_};
    problem.penalises_moves = true;
    sweep(problem, groups);
  }

  // Finds the prior means m that make each x the optimum for the old ratings. With the old penalty
  // λ₀ and the present one λ, λ·m = λ₀·x - Σ_old e·y.
  void find_anchors(Csr<float> ratings, int groups, Dense<float> anchors) {
    require(anchors.rows == size_ && anchors.cols == width_, "the anchors have the wrong shape");
    auto all = pose(ratings), added = all;
    added.cells = own_.added, added.penalises_moves = true;
    for (Index i = 0; i < size_; ++i) {
      active_[i] = groups_[i] & groups && old_count(i) > 0;
      weights_[i] = penalty(old_count(i));
    }
    all.penalties = {weights_.data(), size_};
    const auto for_each_residual = [&](const RowProblem<float>& part, auto use) {
      half_sweep(part, solution(), width_, 8, threads_, [&] {
        return [&](Row<float>& row, float*) {
          use(row_of(anchors, row.index()), row.residual() / penalties_[row.index()]);
          return 0.0;
        };
      });
    };
    // A fresh page that is read before it is written faults twice, and stalls the other threads.
    for_each_residual(all, [](auto anchor, const auto& pull) { anchor = -pull; });
    for_each_residual(added, [](auto anchor, const auto& pull) { anchor += pull; });
  }

  // Solves rows on all their ratings, with the penalty centred on `anchors`.
  void solve(Csr<float> ratings, int groups, Dense<const float> anchors) {
    auto problem = pose(ratings);
    problem.means = anchors;
    Vector<float> bias_alone = Vector<float>::Zero(width_);
    if (model_.has_biases && own_.bias_reg >= 0) {
      shares_[model_.rank] = 0, bias_alone[model_.rank] = 1;
      std::fill(weights_.begin(), weights_.end(), model_.spread * own_.bias_reg);
      problem.gram = {bias_alone.data(), 1, width_, width_};
      problem.gram_weights = {weights_.data(), size_};
    }
    sweep(problem, groups);
  }

 private:
  Index old_count(Index i) const { return own_.counts[i] - own_.added.count(i); }
  float penalty(Index count) const { return model_.spread * model_.penalties[count]; }
  RowSolution<float> solution() { return {own_.rows, {losses_.data(), size_}}; }

  RowProblem<float> pose(Csr<float> cells) {
    const float root = std::sqrt(model_.spread);
    if (model_.has_biases) {
      as_matrix(own_.rows).col(model_.rank) = as_vector(own_.biases.data, size_) / root;
      as_matrix(other_.rows).col(model_.rank).setConstant(root);
    }
    for (Index j = 0; j < other_.rows.rows; ++j) shifts_[j] = other_.biases[j] + model_.offset;
    shares_.assign(width_, 1);
    RowProblem<float> problem{cells, other_.rows, model_.rank + model_.has_biases};
    problem.penalties = {penalties_.data(), size_};
    problem.column_penalties = {shares_.data(), width_};
    problem.shifts = {shifts_.data(), other_.rows.rows};
    problem.active = {active_.data(), size_};
    return problem;
  }

  // The mean yyᵀ of the fixed side's rows, over evenly spaced ratings.
  Dense<const float> moments() {
    if (moments_.size() == 0) {
      const int64_t total = std::accumulate(other_.counts.begin(), other_.counts.end(), int64_t{0});
      require(total > 0, "an update needs ratings");
      Matrix<float> sample(kMomentSample, width_);
      for (int64_t at = 0, j = -1, end = 0; at < kMomentSample; ++at) {
        while (end <= (2 * at + 1) * total / (2 * kMomentSample)) end += other_.counts[++j];
        sample.row(at) = row_of(other_.rows, j).transpose();
      }
      moments_.resize(width_, width_);
      const Dense<const float> rows{sample.data(), kMomentSample, width_, width_};
      transposed_times<float>(rows, rows, {moments_.data(), width_, width_, width_}, 1);
      moments_ /= kMomentSample;
    }
    return {moments_.data(), width_, width_, width_};
  }

  void sweep(const RowProblem<float>& problem, int groups) {
    const Vector<float> squares = as_matrix(moments()).diagonal();
    const auto solve_among = [&](int some, int steps, double tolerance, double relaxation) {
      for (Index i = 0; i < size_; ++i) active_[i] = groups_[i] & groups & some;
      if (groups & some) {
        solve_rows_cg<float>(problem, solution(), {squares.data(), width_}, steps, tolerance,
                             relaxation, threads_);
      }
    };
    solve_among(kFar, 30, 0.05, 1);
    solve_among(kNear | kWellKnown, 2, 0.1, 1.2);
    const float root = std::sqrt(model_.spread);
    for (Index i = 0; model_.has_biases && i < size_; ++i) {
      if (groups_[i] & groups) own_.biases[i] = own_.rows.row(i)[model_.rank] * root;
    }
  }

  const Absorption& model_;
  const AbsorbingSide &own_, &other_;
  int threads_;
  Index size_, width_;
  std::vector<uint8_t> groups_, active_;
  std::vector<float> penalties_, weights_, shifts_, shares_;
  std::vector<double> losses_;
  Matrix<float> moments_;
};

}  // namespace

void absorb_ratings(Absorption model, Csr<float> ratings, Dense<float> anchors, int threads) {
  Mover users(model, kUsers, threads), items(model, kItems, threads);
  users.find_anchors(ratings, kFar | kNear, anchors);
  users.solve(ratings, kFar, anchors);  // first, so that items can learn from them
  items.step(kFar | kNear | kWellKnown);
  users.solve(ratings, kFar | kNear, anchors);
  users.step(kWellKnown);
}

void nudge_rows(Absorption model, int threads) {
  Mover users(model, kUsers, threads), items(model, kItems, threads);
  users.step(kNear | kWellKnown);
  items.step(kNear | kWellKnown);
}

}  // namespace matfac
