#include "nmf/steps.hpp"

#include "common/parallel.hpp"
#include "products/packets.hpp"

namespace matfac {
namespace {

template <class T>
constexpr T kTiny = std::numeric_limits<T>::min();

// Calls update(i, w, pull, push) for each row, keeps its held columns, and returns Σ w·pull.
template <class T, class Update>
double update_rows(const Factor<T>& own, const Deferred<T>& pull, const Deferred<T>& push,
                   int threads, Update update) {
  constexpr Index kRun = 24;  // rows whose gradient stays in the first cache
  const Index rows = own.rows.rows, width = own.rows.cols;
  own.check();
  require(pull.has_shape(rows, width) && push.has_shape(rows, width),
          "a factor and its gradient disagree in shape");
  const auto cuts = pull.cuts(rows, kRun * ceil_div(256, width + 1));
  std::vector<double> crosses(cuts.size() - 1);
  const auto make_scratch = [=] { return AlignedVector<T>((2 * kRun + 1) * width); };
  parallel_for(crosses.size(), threads, make_scratch, [&](Index task, AlignedVector<T>& scratch) {
    T* const held = &scratch[2 * kRun * width];
    for (Index begin = cuts[task]; begin < cuts[task + 1]; begin += kRun) {
      const Index end = std::min(begin + kRun, cuts[task + 1]);
      prefetch(own.rows.row(begin), (end - begin) * width);
      const auto pulls = pull.part(begin, end, &scratch[0]);
      const auto pushes = push.part(begin, end, &scratch[kRun * width]);
      Line<T> products = Line<T>::Zero();
      for (Index n = 0; n < end - begin; ++n) {
        T* const w = own.rows.row(begin + n);
        if (own.held) std::copy_n(w, own.held, held);
        update(begin + n, w, pulls.row(n), pushes.row(n));
        if (own.held) std::copy_n(held, own.held, w);
        for (Index d = 0; d < width; d += kLine<T>) {
          products += line_at(w + d) * line_at(pulls.row(n) + d);
        }
      }
      crosses[task] += products.sum();
    }
  });
  return std::accumulate(crosses.begin(), crosses.end(), 0.0);
}

// The minimum of a bound on the loss that touches it at w (Févotte and Idier 2011).
template <class T>
struct MultiplicativeRule {
  T l1, l2, exponent;
  bool solves_quadratic;  // for β = 1 with an L2 penalty, whose bound needs no further loosening

  MultiplicativeRule(const Factor<T>& own, double beta)
      : l1(own.l1),
        l2(own.l2),
        exponent(1 / (std::max(beta, l2 > 0 ? 2.0 : 1.0) + 1 - std::min(beta, 2.0))),
        solves_quadratic(beta == 1 && l2 > 0) {}

  EIGEN_ALWAYS_INLINE Line<T> operator()(const Line<T>& w, const Line<T>& pull,
                                         const Line<T>& push) const {
    const Line<T> linear = push + l1, pulled = w * pull;
    if (solves_quadratic) {
      return 2 * pulled / (linear + (linear.square() + 4 * l2 * pulled).sqrt()).max(kTiny<T>);
    }
    const Line<T> slope = (linear + l2 * w).max(kTiny<T>);
    if (exponent == 1) return pulled / slope;
    return w * power<T>((pull / slope).max(kTiny<T>).min(1 / kTiny<T>), exponent);
  }
};

// Goes on from `before` through `after`: in a straight line upwards, and in reciprocals downwards,
// so that the result stays positive.
template <class T>
EIGEN_ALWAYS_INLINE Line<T> extrapolate(const Line<T>& before, const Line<T>& after, T momentum) {
  const Line<T> rise = momentum * (after - before);
  return (after + rise.max(T(0))) * (after / (after - rise.min(T(0))).max(kTiny<T>));
}

}  // namespace

template <class T>
double multiplicative_step(Factor<T> own, Deferred<T> pull, Deferred<T> push, double beta,
                           Momentum momentum, int threads) {
  const auto is_absent_or_full = [&](Index size) { return !size || size == own.rows.rows; };
  require(momentum.ages.size == (own.plain.data ? own.rows.rows : 0) &&
              is_absent_or_full(momentum.gains.size) && is_absent_or_full(momentum.active.size),
          "a factor and its momentum disagree in shape");
  const MultiplicativeRule<T> rule(own, beta);
  const Index width = own.rows.cols;
  AlignedVector<T> is_used(width);
  std::fill_n(is_used.begin(), std::min(own.rank, width), T(1));
  return update_rows(own, pull, push, threads, [&](Index i, T* w, const T* pulls, const T* pushes) {
    if (!momentum.active.empty() && !momentum.active[i]) return;
    if (!own.plain.data) {
      for (Index d = 0; d < width; d += kLine<T>) {
        line_at(w + d) = rule(line_at(w + d), line_at(pulls + d), line_at(pushes + d));
      }
      return;
    }
    Line<T> gain = Line<T>::Zero(), agreement = gain, mass = gain;
    for (Index d = 0; d < width; d += kLine<T>) mass += line_at(w + d);
    const T floor = mass.sum() * T(momentum.floor / own.rank);
    for (Index d = 0; d < width; d += kLine<T>) {
      const Line<T> now = line_at(w + d), next = rule(now, line_at(pulls + d), line_at(pushes + d));
      line_at(w + d) = next;
      const Line<T> descent = line_at(pulls + d) - line_at(pushes + d) - rule.l1 - rule.l2 * now;
      gain += descent * (next.max(floor) - now.max(floor));
      agreement += descent * (next - line_at(own.plain.row(i) + d));
    }
    if (!momentum.gains.empty()) momentum.gains[i] = gain.sum();
    const int32_t age = agreement.sum() < 0 ? 0 : momentum.ages[i];
    momentum.ages[i] = age + 1;
    const T beyond = std::min<T>(momentum.most, age / T(age + 1.5));
    for (Index d = 0; d < width; d += kLine<T>) {
      const Line<T> next = line_at(w + d), least = floor * line_at(is_used.data() + d);
      line_at(w + d) = extrapolate<T>(line_at(own.plain.row(i) + d), next, beyond).max(least);
      line_at(own.plain.row(i) + d) = next;
    }
  });
}

template <class T>
double gradient_step(Factor<T> own, Deferred<T> pull, Deferred<T> push, double step, int threads) {
  const T l1 = own.l1, l2 = own.l2, length = step;
  return update_rows(own, pull, push, threads, [&](Index, T* w, const T* pulls, const T* pushes) {
    for (Index d = 0; d < own.rows.cols; ++d) {
      w[d] = std::max<T>(0, w[d] - length * (pushes[d] - pulls[d] + l1 + l2 * w[d]));
    }
  });
}

#define MATFAC_INSTANTIATE(T)                                                                      \
  template double multiplicative_step(Factor<T>, Deferred<T>, Deferred<T>, double, Momentum, int); \
  template double gradient_step(Factor<T>, Deferred<T>, Deferred<T>, double, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
