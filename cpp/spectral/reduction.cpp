#include "spectral/reduction.hpp"

#include <cmath>

#include "common/parallel.hpp"
#include "products/packets.hpp"

namespace matfac {
namespace {

using Row = AlignedVector<double>;
using Eigen::internal::predux;

constexpr Index kBlock = kLine<double>;  // blocks on the diagonal hold both their triangles
constexpr int kRows = kRegisters / 8;    // rows that are swept together
constexpr Index kSharedFrom = 900;       // rows from which a sweep is worth cutting into tasks
constexpr Index kTaskCells = 1 << 19;
constexpr int kBandPackets = 4;

// The change A -= v wᵀ + w vᵀ that the last reflection still owes, and the next reflection's u.
struct Sweep {
  Row v, w, u;
};

// Makes the change in rows [begin, end) of the lower triangle, and adds their share of A u to
// `image`, so that each step reads the matrix once.
void sweep_rows(Dense<double> a, Index begin, Index end, const Sweep& sweep, double* image) {
  const double *v = sweep.v.data(), *w = sweep.w.data(), *u = sweep.u.data();
  for (Index first = begin; first < end; first += kRows) {
    Packet<double> vs[kRows], ws[kRows], us[kRows], dots[kRows] = {};
    for (int i = 0; i < kRows; ++i) {
      vs[i] = broadcast(-v[first + i]), ws[i] = broadcast(-w[first + i]);
      us[i] = broadcast(u[first + i]);
    }
    const auto visit = [&](Index j, bool is_mirrored) {
      const auto v_j = load(v + j), w_j = load(w + j), u_j = load(u + j);
      auto sum = load(image + j);
      for (int i = 0; i < kRows; ++i) {
        double* cell = a.row(first + i) + j;
        const auto changed = pmadd(vs[i], w_j, pmadd(ws[i], v_j, load(cell)));
        pstoreu(cell, changed);
        dots[i] = pmadd(changed, u_j, dots[i]);
        sum = pmadd(changed, us[i], sum);
      }
      if (is_mirrored) pstoreu(image + j, sum);
    };
    const Index corner = first / kBlock * kBlock;
    for (Index j = 0; j < corner; j += kLanes<double>) visit(j, true);
    for (Index j = corner; j < corner + kBlock; j += kLanes<double>) visit(j, false);
    for (int i = 0; i < kRows; ++i) image[first + i] += predux(dots[i]);
  }
}

// Overwrites x with the u that reflects it onto its last axis, and returns where it lands.
double reflect(double* x, Index size) {
  auto vector = as_vector(x, size);
  const double last = x[size - 1], norm = vector.norm();
  if (norm < 1e-140) return vector.setZero(), 0;  // its square would lose digits
  const double landing = -std::copysign(norm, last);
  x[size - 1] -= landing;
  vector *= 1 / std::sqrt(norm * (norm + std::abs(last)));
  return landing;
}

}  // namespace

// Rows are reduced from the last up, so what is left always starts on a cache line.
void tridiagonalise(Dense<double> matrix, Span<double> diagonal, Span<double> couplings,
                    int threads) {
  const Index n = diagonal.size, side = ceil_div(n, kBlock) * kBlock;
  require(n > 0 && couplings.size == n && matrix.rows >= side && matrix.cols >= side,
          "the shapes in a reduction disagree");
  for (Index i = 0; i < n; ++i) {
    for (Index j = i / kBlock * kBlock; j < i; ++j) matrix.row(j)[i] = matrix.row(i)[j];
  }
  const auto task_count = [](Index rows) {
    return rows < kSharedFrom ? 1 : 2 * ceil_div(rows * rows / 4, kTaskCells);
  };
  Sweep sweep{Row(side), Row(side), Row(side)};
  auto& [v, w, u] = sweep;
  Row images(task_count(side) * side);
  couplings[0] = 0;
  for (Index size = n - 1;; --size) {
    double* const row = matrix.row(size);
    for (Index j = 0; j <= size; ++j) row[j] -= v[size] * w[j] + w[size] * v[j];
    diagonal[size] = row[size];
    if (size == 0) return;
    couplings[size] = reflect(row, size);
    std::copy_n(row, size, u.data());
    v[size] = w[size] = u[size] = 0;

    const Index blocks = ceil_div(size, kBlock), tasks = task_count(blocks * kBlock);
    const auto cut = [&](Index task) {
      return kBlock * std::lround(blocks * std::sqrt(static_cast<double>(task) / tasks));
    };
    parallel_for(tasks, threads, [&](Index task) {
      std::fill_n(&images[task * side], cut(task + 1), 0);
      sweep_rows(matrix, cut(task), cut(task + 1), sweep, &images[task * side]);
    });
    // (I - u uᵀ) A (I - u uᵀ) = A - u wᵀ - w uᵀ, with w = A u - (uᵀ A u / 2) u.
    std::copy_n(u.data(), size, v.data());
    std::fill_n(w.data(), size, 0);
    for (Index task = 0; task < tasks; ++task) {
      for (Index j = 0, end = std::min(size, cut(task + 1)); j < end; ++j)
        w[j] += images[task * side + j];
    }
    const double half = as_vector(u.data(), size).dot(as_vector(w.data(), size)) / 2;
    for (Index j = 0; j < size; ++j) w[j] -= half * u[j];
  }
}

void apply_reflections(Dense<const double> reflections, Dense<double> vectors, int threads) {
  const Index n = vectors.rows;
  require(reflections.rows >= n && reflections.cols >= n && vectors.cols % kBlock == 0,
          "the reflections do not match the vectors");
  // A narrow band of the vectors stays in cache. Each visit ends one reflection and begins the
  // next.
  const Index band = std::max(kBlock, kBandPackets * kLanes<double>);
  parallel_tiles(vectors.cols, band, threads, [&](Index begin, Index end) {
    for_each_panel<double, kBandPackets>(end - begin, [&]<int Packets>(Index first) {
      constexpr Index kWidth = Packets * kLanes<double>;
      Row cells(n * kWidth);
      for (Index i = 0; i < n; ++i)
        std::copy_n(vectors.row(i) + begin + first, kWidth, &cells[i * kWidth]);
      Packet<double> owed[Packets] = {};
      for (Index size = 1; size <= n; ++size) {
        const double *ending = reflections.row(size - 1), *next = reflections.row(size % n);
        Packet<double> dots[Packets] = {};
        for (Index i = 0; i < size; ++i) {
          const auto from = broadcast(i + 1 < size ? ending[i] : 0), to = broadcast(next[i]);
          for (int p = 0; p < Packets; ++p) {
            double* cell = &cells[i * kWidth + p * kLanes<double>];
            const auto changed = pmadd(from, owed[p], load(cell));
            pstoreu(cell, changed);
            dots[p] = pmadd(to, changed, dots[p]);
          }
        }
        for (int p = 0; p < Packets; ++p) owed[p] = Eigen::internal::pnegate(dots[p]);
      }
      for (Index i = 0; i < n; ++i)
        std::copy_n(&cells[i * kWidth], kWidth, vectors.row(i) + begin + first);
    });
  });
}

}  // namespace matfac
