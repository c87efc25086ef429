#include "products/kernels.hpp"

#include "products/packets.hpp"

namespace matfac {
namespace {

constexpr int kTileRows = 6;
constexpr int kTilePackets = kRegisters / 8;
constexpr int kRowPackets = 8;
constexpr Index kStreamAhead = 512;  // entries

// Up to kTileRows rows of out from `first_row` on, held in registers, over a's columns [begin,
// end).
template <class T, int Packets>
void multiply_tile(const Strided<T>& a, Index first_row, Index begin, Index end, Dense<const T> b,
                   Dense<T> out, bool add) {
  const Index rows = std::min<Index>(kTileRows, a.rows - first_row);
  const T* left[kTileRows];
  Packet<T> sums[kTileRows][Packets];
  for (int i = 0; i < kTileRows; ++i) {
    left[i] = a.at(first_row + std::min<Index>(i, rows - 1), 0);  // a short tile repeats a row
    for (auto& sum : sums[i]) sum = broadcast<T>(0);
  }
  for (Index j = begin; j < end; ++j) {
    Packet<T> right[Packets];
    for (int p = 0; p < Packets; ++p) right[p] = load(b.row(j) + p * kLanes<T>);
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      const auto weight = broadcast(left[i][j * a.col_step]);
      for (int p = 0; p < Packets; ++p) sums[i][p] = pmadd(weight, right[p], sums[i][p]);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kTileRows; ++i) {
    if (i >= rows) break;
    for (int p = 0; p < Packets; ++p) {
      T* to = out.row(first_row + i) + p * kLanes<T>;
      pstoreu(to, add ? padd(load(to), sums[i][p]) : sums[i][p]);
    }
  }
}

// One panel of combine_rows. With `Streams`, the picks and weights are part of long arrays, which
// the hardware fetches too late amid the scattered reads.
template <class T, int Packets, bool Streams>
EIGEN_ALWAYS_INLINE void combine_panel(Span<const int32_t> picks, const T* weights,
                                       Dense<const T> b, T* out, bool add) {
  // A narrow panel takes turns between several sums, to hide the latency of each addition.
  constexpr int kChains = Packets <= 2 ? 4 : Packets <= 4 ? 2 : 1;
  Packet<T> sums[kChains][Packets] = {};
  const auto gather = [&](Index e, Packet<T>* chain) {
    const T* row = b.row(picks[e]);
    const auto weight = broadcast(weights[e]);
    for (int p = 0; p < Packets; ++p) chain[p] = pmadd(weight, load(row + p * kLanes<T>), chain[p]);
  };
  Index e = 0;
  for (; e + kChains <= picks.size; e += kChains) {
    if (Streams)
      prefetch(picks.data + e + kStreamAhead, 1), prefetch(weights + e + kStreamAhead, 1);
    for (int c = 0; c < kChains; ++c) gather(e + c, sums[c]);
  }
  for (; kChains > 1 && e < picks.size; ++e) gather(e, sums[0]);
  for (int p = 0; p < Packets; ++p) {
    for (int c = 1; c < kChains; ++c) sums[0][p] = padd(sums[0][p], sums[c][p]);
    T* to = out + p * kLanes<T>;
    pstoreu(to, add ? padd(load(to), sums[0][p]) : sums[0][p]);
  }
}

}  // namespace

template <class T>
void multiply_block(Strided<T> a, Dense<const T> b, Dense<T> out, bool add) {
  // A transposed `a` is read across its rows in memory, so few of them may be open at once.
  const Index depth = a.col_step == 1 ? 512 : 48;
  for (Index begin = 0; begin < std::max<Index>(a.cols, 1); begin += depth) {
    const Index end = std::min(a.cols, begin + depth);
    const Index ahead = a.col_step == 1 ? 0 : std::min(depth, a.cols - end);
    for (Index row = 0, fetched = 0; row < a.rows; row += kTileRows) {
      // Hardware cannot foresee that order, so each tile asks for a share of the next block.
      for (; fetched < ahead && fetched * a.rows < ahead * (row + kTileRows); ++fetched) {
        prefetch(a.at(0, end + fetched), a.rows);
      }
      for_each_panel<T, kTilePackets>(b.cols, [&]<int Packets>(Index first) {
        multiply_tile<T, Packets>(a, row, begin, end, band(b, first, b.cols),
                                  band(out, first, b.cols), add || begin > 0);
      });
    }
  }
}

template <class T>
void multiply_sparse_block(const Csr<T>& a, Index first_row, Dense<const T> b, Dense<T> out,
                           bool add) {
  const int64_t* const offsets = a.offsets + first_row;
  for_each_panel<T, kRowPackets>(b.cols, [&]<int Packets>(Index first) {
    const Dense<const T> panel = band(b, first, b.cols);
    for (Index i = 0; i < out.rows; ++i) {
      combine_panel<T, Packets, true>({a.columns + offsets[i], offsets[i + 1] - offsets[i]},
                                      a.values + offsets[i], panel, out.row(i) + first, add);
    }
  });
}

template <class T>
void combine_rows(Span<const int32_t> picks, const T* weights, Dense<const T> b, T* out, bool add) {
  for_each_panel<T, kRowPackets>(b.cols, [&]<int Packets>(Index first) {
    combine_panel<T, Packets, false>(picks, weights, band(b, first, b.cols), out + first, add);
  });
}

template <class T>
void dot_rows(Span<const int32_t> picks, const T* row, Dense<const T> b, T* out) {
  for_each_panel<T, kRowPackets>(b.cols, [&]<int Packets>(Index first) {
    Packet<T> left[Packets];
    for (int p = 0; p < Packets; ++p) left[p] = load(row + first + p * kLanes<T>);
    for (Index e = 0; e < picks.size; ++e) {
      const T* right = b.row(picks[e]) + first;
      auto sum = pmul(left[0], load(right));
      for (int p = 1; p < Packets; ++p) sum = pmadd(left[p], load(right + p * kLanes<T>), sum);
      const T dot = Eigen::internal::predux(sum);
      out[e] = first > 0 ? out[e] + dot : dot;
    }
  });
}

#define MATFAC_INSTANTIATE(T)                                                                \
  template void multiply_block(Strided<T>, Dense<const T>, Dense<T>, bool);                  \
  template void multiply_sparse_block(const Csr<T>&, Index, Dense<const T>, Dense<T>, bool); \
  template void combine_rows(Span<const int32_t>, const T*, Dense<const T>, T*, bool);       \
  template void dot_rows(Span<const int32_t>, const T*, Dense<const T>, T*);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
