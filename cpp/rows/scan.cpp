#include "rows/scan.hpp"

#include "products/packets.hpp"

namespace matfac {
namespace {

template <int Width, bool Sums, class T>
void scan(Scan<T> cells, const T* __restrict x, const T* __restrict pulls, T* __restrict scores,
          T* __restrict sum) {
  const Index width = Width == Eigen::Dynamic ? cells.fixed.cols : Width;
  const Index ahead = width <= 128 ? kScanAhead : kScanGroup;
  for (Index at = 0; at < cells.count; at += kScanGroup) {
    const T *y[kScanGroup], *next[kScanGroup];
    Packet<T> parts[kScanGroup];
    for (Index j = 0; j < kScanGroup; ++j) {
      y[j] = cells.fixed.row(cells.columns[at + j]);
      next[j] = cells.fixed.row(cells.columns[at + j + ahead]);
      parts[j] = broadcast(T{0});
    }
    for (Index d = 0; d < width; d += kLanes<T>) {
      for (Index j = 0; j < kScanGroup; ++j) {
        if (d * sizeof(T) % 64 == 0) prefetch(next[j] + d, 1);
        parts[j] = pmadd(load(y[j] + d), load(x + d), parts[j]);
      }
    }
    for (Index j = 0; j < kScanGroup; ++j) {
      const T score = scores[at + j] = Eigen::internal::predux(parts[j]);
      if (Sums) parts[j] = broadcast((pulls ? pulls[at + j] : 0) - cells.weights[at + j] * score);
    }
    for (Index d = 0; Sums && d < width; d += kLanes<T>) {
      Packet<T> total = pmul(parts[0], load(y[0] + d));
      for (Index j = 1; j < kScanGroup; ++j) total = pmadd(parts[j], load(y[j] + d), total);
      pstoreu(sum + d, padd(total, load(sum + d)));
    }
  }
}

}  // namespace

template <class T>
void scan_cells(const Scan<T>& cells, const T* x, const T* pulls, T* scores, T* sum) {
  const auto run = [&]<int Width>() {
    (sum ? scan<Width, true, T> : scan<Width, false, T>)(cells, x, pulls, scores, sum);
  };
  if constexpr (std::is_same_v<T, float>) {
    with_width<16, 32, 48, 64, 80, 128>(cells.fixed.cols, run);
  } else {
    with_width<>(cells.fixed.cols, run);
  }
}

template void scan_cells(const Scan<float>&, const float*, const float*, float*, float*);
template void scan_cells(const Scan<double>&, const double*, const double*, double*, double*);

}  // namespace matfac
