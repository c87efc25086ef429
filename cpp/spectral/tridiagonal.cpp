#include "spectral/tridiagonal.hpp"

#include <array>
#include <cmath>

#include "common/parallel.hpp"

namespace matfac {
namespace {

constexpr Index kGroup = 32;  // values worked on at once, which hides the latency of division
constexpr int kBisections = 55;
constexpr double kLeastPivot = 1e-40;

using Group = std::array<double, kGroup>;

// The next pivot in eliminating T - shift · I, kept away from zero.
inline double next_pivot(double shifted, double coupling, double pivot) {
  const double next = shifted - coupling * coupling / pivot;
  return std::abs(next) < kLeastPivot ? -kLeastPivot : next;
}

Group filled(double value) {
  Group group;
  group.fill(value);
  return group;
}

}  // namespace

// As many eigenvalues lie above a shift as there are positive pivots.
void tridiagonal_values(Span<const double> diagonal, Span<const double> couplings,
                        Span<double> values, int threads) {
  const Index n = diagonal.size;
  require(couplings.size == n && values.size <= n, "a tridiagonal matrix has the wrong shape");
  double radius = 0;  // Gershgorin's
  for (Index i = 0; i < n; ++i) {
    const double sides = std::abs(couplings[i]) + std::abs(couplings[(i + 1) % n]);
    radius = std::max(radius, std::abs(diagonal[i]) + sides);
  }
  parallel_tiles(values.size, kGroup, threads, [&](Index begin, Index end) {
    Group shifts = filled(0);
    for (int round = 1; round <= kBisections; ++round) {
      Group pivots = filled(1), above = filled(0);
      for (Index i = 0; i < n; ++i) {
#pragma omp simd
        for (Index c = 0; c < kGroup; ++c) {
          pivots[c] = next_pivot(diagonal[i] - shifts[c], couplings[i], pivots[c]);
          above[c] += pivots[c] > 0 ? 1.0 : 0.0;
        }
      }
      const double step = std::ldexp(radius, -round);
      for (Index c = 0; c < kGroup; ++c) shifts[c] += above[c] > begin + c ? step : -step;
    }
    std::copy_n(shifts.begin(), end - begin, &values[begin]);
  });
}

// A twisted factorization (Parlett and Dhillon 1997): eliminate from both ends, put a 1 in the row
// where the two meet with the least pivot, and solve outward from there.
void tridiagonal_vectors(Span<const double> diagonal, Span<const double> couplings,
                         Span<const double> values, Dense<double> vectors, int threads) {
  const Index n = diagonal.size;
  require(n > 0 && couplings.size == n && vectors.rows == n && vectors.cols >= values.size,
          "a tridiagonal matrix has the wrong shape");
  const auto below = [&](Index i) { return couplings[i + 1 < n ? i + 1 : 0]; };
  parallel_tiles(values.size, kGroup, threads, [&](Index begin, Index end) {
    Group shifts = filled(0), pivots = filled(1), least = filled(HUGE_VAL), twists = filled(0);
    std::copy_n(&values[begin], end - begin, shifts.begin());
    std::vector<Group> down(n), up(n);  // the pivots, each overwritten by its half of the vectors
    for (Index i = 0; i < n; ++i) {
#pragma omp simd
      for (Index c = 0; c < kGroup; ++c)
        down[i][c] = pivots[c] = next_pivot(diagonal[i] - shifts[c], couplings[i], pivots[c]);
    }
    for (Index i = n; i--;) {
      const double coupling = below(i), row = i;
#pragma omp simd
      for (Index c = 0; c < kGroup; ++c) {
        up[i][c] = pivots[c] = next_pivot(diagonal[i] - shifts[c], coupling, pivots[c]);
        const double meeting = std::abs(down[i][c] + up[i][c] - (diagonal[i] - shifts[c]));
        twists[c] = meeting < least[c] ? row : twists[c];
        least[c] = meeting < least[c] ? meeting : least[c];
      }
    }
    Group squares = filled(-1), entries;  // both halves hold the 1
    const auto solve = [&](Group& pivot, double row, double coupling) {
#pragma omp simd
      for (Index c = 0; c < kGroup; ++c) {
        pivot[c] = entries[c] = (twists[c] == row ? 1.0 : 0.0) - coupling * entries[c] / pivot[c];
        squares[c] += entries[c] * entries[c];
      }
    };
    entries.fill(0);
    for (Index i = n; i--;) solve(down[i], i, below(i));
    for (Index i = 0; i < n; ++i) solve(up[i], i, couplings[i]);
    for (double& square : squares) square = 1 / std::sqrt(square);
    for (Index i = 0; i < n; ++i) {
      for (Index c = 0; c < end - begin; ++c)
        vectors.row(i)[begin + c] = (i < twists[c] ? down[i][c] : up[i][c]) * squares[c];
    }
  });
}

}  // namespace matfac
