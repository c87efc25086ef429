#include "neighbours/weights.hpp"

#include <cmath>

#include "common/parallel.hpp"

namespace matfac {
namespace {

// One user's history, spread out over all items.
class Spread {
 public:
  struct Sums {
    float term, rated_norm, touched_norm;
  };

  Spread(Csr<float> residuals, Csr<float> touched)
      : residuals_(residuals), touched_(touched), cells_(residuals.cols) {}

  void select(Index user) {
    if (user_ >= 0) fill(0);
    user_ = user;
    fill(1);
  }

  Sums sums(const int32_t* neighbours, const float* weights, Index count) const {
    float by_ratings = 0, by_touches = 0, rated = 0, touched = 0;
    for (Index k = 0; k < count; ++k) {
      const Cell cell = cells_[neighbours[k]];
      by_ratings += cell.residual * weights[2 * k];
      by_touches += cell.is_touched * weights[2 * k + 1];
      rated += cell.is_rated;
      touched += cell.is_touched;
    }
    const float rated_norm = 1 / std::sqrt(std::max(rated, 1.0f));
    const float touched_norm = 1 / std::sqrt(std::max(touched, 1.0f));
    return {rated_norm * by_ratings + touched_norm * by_touches, rated_norm, touched_norm};
  }

  void move(const int32_t* neighbours, float* weights, Index count, Sums sums, float keep,
            float amount) const {
    const float rated_amount = amount * sums.rated_norm,
                touched_amount = amount * sums.touched_norm;
    for (Index k = 0; k < count; ++k) {
      const Cell cell = cells_[neighbours[k]];
      weights[2 * k] = keep * weights[2 * k] + rated_amount * cell.residual;
      weights[2 * k + 1] = keep * weights[2 * k + 1] + touched_amount * cell.is_touched;
    }
  }

 private:
  struct Cell {
    float residual, is_touched, is_rated;
  };

  void fill(float presence) {
    for (Index n = residuals_.offsets[user_]; n < residuals_.offsets[user_ + 1]; ++n) {
      cells_[residuals_.columns[n]] = {presence * residuals_.values[n], presence, presence};
    }
    for (Index n = touched_.offsets[user_]; n < touched_.offsets[user_ + 1]; ++n) {
      cells_[touched_.columns[n]].is_touched = presence;
    }
  }

  const Csr<float> residuals_, touched_;
  std::vector<Cell> cells_;
  Index user_ = -1;
};

// Checks the shapes, and cuts the users into runs that take a few hundredths of a second.
std::vector<Index> cut_users(Csr<float> neighbours, Dense<const float> weights,
                             Csr<float> residuals, Csr<float> touched, Csr<float> targets,
                             Span<float> terms) {
  const Index items = neighbours.rows;
  require(neighbours.cols == items && residuals.cols == items && touched.cols == items &&
              targets.cols == items && residuals.rows == targets.rows &&
              touched.rows == targets.rows && terms.size == targets.nonzeros() &&
              weights.rows == neighbours.nonzeros() && weights.stride == 2,
          "shapes differ");
  const Index work = 1 + (Index{1} << 24) / (8 + neighbours.nonzeros() / items);
  return balanced_cuts(targets.offsets, targets.rows, work);
}

}  // namespace

void neighbour_terms(Csr<float> neighbours, Dense<const float> weights, Csr<float> residuals,
                     Csr<float> touched, Csr<float> targets, Span<float> terms, int threads) {
  const auto cuts = cut_users(neighbours, weights, residuals, touched, targets, terms);
  parallel_for(
      std::ssize(cuts) - 1, threads, [&] { return Spread(residuals, touched); },
      [&](Index task, Spread& spread) {
        for (Index user = cuts[task]; user < cuts[task + 1]; ++user) {
          spread.select(user);
          for (Index n = targets.offsets[user]; n < targets.offsets[user + 1]; ++n) {
            const Index item = targets.columns[n], first = neighbours.offsets[item];
            terms[n] =
                spread.sums(neighbours.columns + first, weights.row(first), neighbours.count(item))
                    .term;
          }
        }
      });
}

void learn_neighbour_weights(Csr<float> neighbours, Dense<float> weights, Csr<float> residuals,
                             Csr<float> touched, Csr<float> targets, Span<const float> steps,
                             Span<const float> keeps, Span<float> terms, int threads) {
  const auto cuts = cut_users(neighbours, weights, residuals, touched, targets, terms);
  require(steps.size == neighbours.rows && keeps.size == neighbours.rows, "shapes differ");
  // A thread owns the items of every so many stripes.
  constexpr Index kStripe = 16;
  std::vector<Spread> spreads(threads, Spread(residuals, touched));
  std::vector<int> owners(ceil_div(neighbours.rows, kStripe));
  for (Index stripe = 0; stripe < std::ssize(owners); ++stripe) owners[stripe] = stripe % threads;
  for (Index run = 0; run + 1 < std::ssize(cuts); ++run) {
    parallel_for(threads, threads, [&](Index owner) {
      Spread& spread = spreads[owner];
      for (Index user = cuts[run]; user < cuts[run + 1]; ++user) {
        spread.select(user);
        for (Index n = targets.offsets[user]; n < targets.offsets[user + 1]; ++n) {
          const Index item = targets.columns[n];
          if (owners[item / kStripe] != owner) continue;
          const Index first = neighbours.offsets[item], count = neighbours.count(item);
          const auto sums = spread.sums(neighbours.columns + first, weights.row(first), count);
          spread.move(neighbours.columns + first, weights.row(first), count, sums, keeps[item],
                      steps[item] * (targets.values[n] - sums.term));
          terms[n] = sums.term;
        }
      }
    });
  }
}

}  // namespace matfac
