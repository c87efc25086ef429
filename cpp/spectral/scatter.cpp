#include "spectral/scatter.hpp"

#include <array>
#include <memory>

#include "common/parallel.hpp"
#include "products/kernels.hpp"

namespace matfac {
namespace {

constexpr Index kPanel = 48;       // columns: whole register tiles and whole cache lines
constexpr Index kBandPanels = 12;  // most panels on each side of a task's block of the result
constexpr Index kPackRows = 96;    // rows that are centred at once, and then stay in cache
constexpr Index kSlabRows = 4096;  // most rows of a task, whose products are summed in T
constexpr Index kPartialBytes = 8 << 20;

// A few centred rows, stored panel by panel, so that a product of two panels reads both in order.
template <class T>
class Panels {
  static constexpr Index kLine = 64 / sizeof(T);
  struct alignas(64) Panel {
    T cells[kPackRows * kPanel];
  };

 public:
  explicit Panels(Index count) : panels_(count) {}

  void fill(Dense<const T> rows, const T* mean) {
    rows_ = rows.rows, cols_ = rows.cols;
    for (Index i = 0; i < rows_; ++i) {
      for (Index first = 0; first < cols_; first += kPanel) {
        const T* from = rows.row(i) + first;
        T* to = panels_[first / kPanel].cells + i * kPanel;
#pragma omp simd
        for (Index j = 0; j < std::min(kPanel, cols_ - first); ++j)
          to[j] = from[j] - mean[first + j];
      }
    }
  }

  Index size() const { return ceil_div(cols_, kPanel); }

  // Padding columns hold leftovers, which reach only the padding of a product.
  Dense<const T> operator[](Index panel) const {
    const Index width = std::min(kPanel, ceil_div(cols_, kLine) * kLine - panel * kPanel);
    return {panels_[panel].cells, rows_, width, kPanel};
  }

 private:
  std::vector<Panel> panels_;
  Index rows_ = 0, cols_ = 0;
};

// The upper triangle of a product, as whole tiles of kPanel by kPanel.
template <class T>
Dense<T> tile_of(T* tiles, Index left, Index right) {
  return {tiles + (right * (right + 1) / 2 + left) * kPanel * kPanel, kPanel, kPanel, kPanel};
}

}  // namespace

// Each task centres the rows that it multiplies, so that no data moves between cores' caches.
template <class T>
void scatter_matrix(Dense<const T> matrix, Span<const T> mean, Dense<double> out, int threads) {
  const Index size = matrix.cols, n_panels = ceil_div(size, kPanel);
  require(size > 0 && mean.size == size && out.rows == size && out.cols == size,
          "the shapes in a scatter matrix disagree");
  const Index side = ceil_div(n_panels, ceil_div(n_panels, kBandPanels));
  std::vector<std::array<Index, 2>> blocks;  // their first panels, the larger blocks first
  for (Index left = 0; left < n_panels; left += side) {
    for (Index right = left + side; right < n_panels; right += side)
      blocks.push_back({left, right});
  }
  for (Index left = 0; left < n_panels; left += side) blocks.push_back({left, left});

  const Index cells = n_panels * (n_panels + 1) / 2 * kPanel * kPanel;
  const Index room = std::min<Index>(kPartialBytes / (cells * sizeof(T)), matrix.rows / 1024);
  const Index slabs = std::clamp<Index>(room / 2 * 2, 2, 64);
  const Index rounds = std::max<Index>(ceil_div(matrix.rows, slabs * kSlabRows), 1);
  const auto partials = std::make_unique_for_overwrite<T[]>(slabs * cells);
  for (Index i = 0; i < size; ++i) std::fill_n(out.row(i), size, 0);

  for (Index round = 0; round < rounds; ++round) {
    const auto cut = [&](Index slab) {
      return (round * slabs + slab) * matrix.rows / (rounds * slabs);
    };
    parallel_for(
        slabs * std::ssize(blocks), threads,
        [&] { return std::array{Panels<T>(side), Panels<T>(blocks.size() > 1 ? side : 0)}; },
        [&](Index task, std::array<Panels<T>, 2>& scratch) {
          const Index slab = task % slabs, begin = cut(slab), end = cut(slab + 1);
          const auto [left, right] = blocks[task / slabs];
          auto &a = scratch[0], &b = scratch[left != right];
          for (Index at = begin; at == begin || at < end; at += kPackRows) {
            const auto rows = matrix.slice(at, std::min(end, at + kPackRows));
            a.fill(band(rows, left * kPanel, side * kPanel), &mean[left * kPanel]);
            if (left != right)
              b.fill(band(rows, right * kPanel, side * kPanel), &mean[right * kPanel]);
            for (Index j = 0; j < b.size(); ++j) {
              for (Index i = 0; i < (left == right ? j + 1 : a.size()); ++i) {
                const auto tile = tile_of(&partials[slab * cells], left + i, right + j);
                multiply_block<T>({a[i], true}, b[j], tile, at > begin);
              }
            }
          }
        });
    parallel_for(n_panels, threads, [&](Index task) {
      const Index right = n_panels - 1 - task;
      for (Index i = 0; i < std::min(size, (right + 1) * kPanel); ++i) {
        double* sums = out.row(i) + right * kPanel;
        for (Index slab = 0; slab < slabs; ++slab) {
          const T* part = tile_of(&partials[slab * cells], i / kPanel, right).row(i % kPanel);
          for (Index j = 0; j < std::min(kPanel, size - right * kPanel); ++j) sums[j] += part[j];
        }
      }
    });
  }
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) out.row(i)[j] = out.row(j)[i];
  }
}

template void scatter_matrix(Dense<const float>, Span<const float>, Dense<double>, int);
template void scatter_matrix(Dense<const double>, Span<const double>, Dense<double>, int);

}  // namespace matfac
