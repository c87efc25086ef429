#include "nmf/hals.hpp"

#include "common/parallel.hpp"
#include "products/kernels.hpp"
#include "products/packets.hpp"

namespace matfac {
namespace {

using Eigen::internal::pand, Eigen::internal::pcmp_lt, Eigen::internal::pmax, Eigen::internal::psub;

// Rows are swept in groups, transposed so that each SIMD lane holds one row.
constexpr int kPackets = 4;
template <class T>
constexpr Index kGroup = kPackets * kLanes<T>;
constexpr Index kBlock = 6;  // coordinates whose slopes come from one matrix product

// to = fromᵀ, where both shapes are whole packets.
template <class T>
void transpose_packets(Dense<const T> from, Dense<T> to) {
  for (Index i = 0; i < from.rows; i += kLanes<T>) {
    for (Index j = 0; j < from.cols; j += kLanes<T>) {
      PacketSquare<T> block;
      for (Index r = 0; r < kLanes<T>; ++r) block.packet[r] = load(from.row(i + r) + j);
      Eigen::internal::ptranspose(block);
      for (Index r = 0; r < kLanes<T>; ++r) pstoreu(to.row(j + r) + i, block.packet[r]);
    }
  }
}

// The problem with each equation divided by its diagonal entry, so that the unbounded best move of
// coordinate j is target_j + coupling[j]·w.
template <class T>
struct Equations {
  std::vector<T> curvatures, inverses, couplings;
  Dense<const T> coupling;

  Equations(Dense<const T> gram, Index rank, T l2) : couplings(rank * rank) {
    for (Index j = 0; j < rank; ++j) {
      curvatures.push_back(std::max<T>(gram.row(j)[j] + l2, 1e-30));
      inverses.push_back(1 / curvatures[j]);
      for (Index l = 0; l < rank; ++l) {
        couplings[j * rank + l] = -(gram.row(j)[l] + (l == j ? l2 : 0)) * inverses[j];
      }
    }
    coupling = {couplings.data(), rank, rank, rank};
  }
};

template <class T>
class Group {
 public:
  Group(const Factor<T>& own, const Equations<T>& equations)
      : own_(own), equations_(equations), storage_((4 * own.rows.cols + kBlock) * kGroup<T>) {
    const Index width = own.rows.cols, size = width * kGroup<T>;
    w_ = {storage_.data(), width, kGroup<T>, kGroup<T>};
    targets_ = {w_.data + size, width, kGroup<T>, kGroup<T>};
    staging_ = {w_.data + 2 * size, kGroup<T>, width, width};
    moves_ = {w_.data + 3 * size, kBlock, kGroup<T>, kGroup<T>};
  }

  // Room for a group's rows, which `solve` leaves alone.
  T* spare_rows() { return moves_.row(kBlock); }

  // Returns the solutions for these rows, which are valid until the next call.
  Dense<const T> solve(Dense<const T> start, Dense<const T> linear, int sweeps, T tolerance) {
    transpose_packets(whole(start), w_);
    transpose_packets(whole(linear), targets_);
    for (Index j = 0; j < own_.rank; ++j) {
      const T l1 = own_.l1, inverse = equations_.inverses[j];
      for (Index i = 0; i < kGroup<T>; ++i)
        targets_.row(j)[i] = (targets_.row(j)[i] - l1) * inverse;
    }
    Packet<T> active[kPackets], total[kPackets] = {};
    for (auto& mask : active) mask = Eigen::internal::ptrue(total[0]);
    for (bool is_moving = true; is_moving && sweeps-- > 0;) {
      Packet<T> gains[kPackets] = {};
      for (Index j = own_.held; j < own_.rank; j += kBlock) sweep_block(j, active, gains);
      is_moving = false;
      for (int p = 0; p < kPackets; ++p) {
        total[p] = padd(total[p], gains[p]);
        active[p] = pcmp_lt(pmul(total[p], broadcast(tolerance)), gains[p]);
        is_moving |= Eigen::internal::predux(pand(active[p], broadcast<T>(1))) > 0;
      }
    }
    transpose_packets<T>(w_, staging_);
    return staging_;
  }

 private:
  // A short last group is filled up with rows of zeros.
  Dense<const T> whole(Dense<const T> rows) {
    if (rows.rows == kGroup<T>) return rows;
    std::fill_n(staging_.data, kGroup<T> * staging_.cols, T(0));
    for (Index i = 0; i < rows.rows; ++i) std::copy_n(rows.row(i), rows.cols, staging_.row(i));
    return staging_;
  }

  void sweep_block(Index first, const Packet<T>* active, Packet<T>* gains) {
    const Index count = std::min(kBlock, own_.rank - first);
    const auto coupling = equations_.coupling.slice(first, first + count);
    const Dense<T> w = w_, moves = moves_;
    multiply_block<T>(coupling, w.slice(0, own_.rank), moves);
    for (Index j = 0; j < count; ++j) {
      Packet<T> best[kPackets];
      for (int p = 0; p < kPackets; ++p) {
        const Index lane = p * kLanes<T>;
        best[p] = padd(load(targets_.row(first + j) + lane), load(moves.row(j) + lane));
      }
      for (Index l = 0; l < j; ++l) {  // the moves made since the product
        const auto weight = broadcast(coupling.row(j)[first + l]);
        for (int p = 0; p < kPackets; ++p) {
          best[p] = pmadd(weight, load(moves.row(l) + p * kLanes<T>), best[p]);
        }
      }
      const auto curvature = broadcast(equations_.curvatures[first + j]);
      for (int p = 0; p < kPackets; ++p) {
        T* const at = w.row(first + j) + p * kLanes<T>;
        const auto before = load(at);
        const auto move = pand(active[p], pmax(best[p], psub(broadcast<T>(0), before)));
        pstoreu(at, padd(before, move));
        pstoreu(moves.row(j) + p * kLanes<T>, move);
        gains[p] = pmadd(pmul(move, curvature), move, gains[p]);
      }
    }
  }

  const Factor<T>& own_;
  const Equations<T>& equations_;
  AlignedVector<T> storage_;
  Dense<T> w_, targets_, staging_, moves_;
};

}  // namespace

template <class T>
double hals(Factor<T> own, Deferred<T> linear, Dense<const T> gram, int sweeps, double tolerance,
            double momentum, int threads) {
  own.check();
  require(linear.has_shape(own.rows.rows, own.rows.cols) && gram.rows >= own.rank &&
              gram.cols >= own.rank,
          "the arrays of a least-squares problem disagree in shape");
  const Equations<T> equations(gram, own.rank, own.l2);
  const Index task_rows = kGroup<T> * std::clamp<Index>(256 / (own.rank + 1) / sweeps, 1, 8);
  const auto cuts = linear.cuts(own.rows.rows, task_rows);
  std::vector<double> crosses(cuts.size() - 1);
  const auto make_group = [&] { return Group<T>(own, equations); };
  parallel_for(crosses.size(), threads, make_group, [&](Index task, Group<T>& group) {
    const Index last = cuts[task + 1];
    const auto beyond = broadcast<T>(momentum);
    for (Index begin = cuts[task]; begin < last; begin += kGroup<T>) {
      const Index end = std::min(last, begin + kGroup<T>);
      for (const Dense<T>& rows : {own.rows, own.plain}) {
        if (rows.data) prefetch(rows.row(begin), (end - begin) * rows.cols);
      }
      const auto terms = linear.part(begin, end, group.spare_rows());
      const auto solved = group.solve(own.rows.slice(begin, end), terms, sweeps, tolerance);
      auto cross = broadcast<T>(0);
      for (Index i = begin; i < end; ++i) {
        for (Index d = 0; d < terms.cols; d += kLanes<T>) {
          auto w = load(solved.row(i - begin) + d);
          if (own.plain.data) {
            const auto step = psub(w, load(own.plain.row(i) + d));
            pstoreu(own.plain.row(i) + d, w);
            w = pmax(pmadd(beyond, step, w), broadcast<T>(0));
          }
          pstoreu(own.rows.row(i) + d, w);
          cross = pmadd(w, load(terms.row(i - begin) + d), cross);
        }
      }
      crosses[task] += Eigen::internal::predux(cross);
    }
  });
  return std::accumulate(crosses.begin(), crosses.end(), 0.0);
}

template double hals(Factor<float>, Deferred<float>, Dense<const float>, int, double, double, int);
template double hals(Factor<double>, Deferred<double>, Dense<const double>, int, double, double,
                     int);

}  // namespace matfac
