// What a run of cells adds to the divergence and its gradient.
#pragma once

#include "products/packets.hpp"

namespace matfac {

// Fitted values are raised to this, so that ratios stay finite. The largest cell is within a few
// powers of ten of 1.
template <class T>
inline constexpr T kLeastFit = sizeof(T) == 4 ? 1e-15 : 1e-30;

template <class T>
struct CellTerms {
  T beta;
  bool wants_loss;
  // Leaves out what the cells would add if they were zeros of weight 1, counted elsewhere.
  bool is_correction;

  // Given the fitted y in `pull`, writes c·x·y^(β-2) there and c·y^(β-1) to `push`, and returns
  // Σ c·d(x | y). `weights` and `push` may be null. The outputs have room for whole lines.
  double operator()(const T* values, const T* weights, Index count, T* pull, T* push) const {
    if (beta == 1) return run<&CellTerms::poisson>(values, weights, count, pull, push);
    if (beta == 2) return run<&CellTerms::gaussian>(values, weights, count, pull, push);
    return run<&CellTerms::general>(values, weights, count, pull, push);
  }

 private:
  struct Terms {
    Line<T> pull, push, loss;
  };

  EIGEN_ALWAYS_INLINE void poisson(const Line<T>& x, const Line<T>& y, Terms& terms) const {
    terms.pull = x / y;
    terms.push.setOnes();
    if (wants_loss) terms.loss = x * logarithm<T>(terms.pull.max(kLeastFit<T>)) + (y - x);
  }

  EIGEN_ALWAYS_INLINE void gaussian(const Line<T>& x, const Line<T>& y, Terms& terms) const {
    terms = {x, y, (x - y).square() / 2};
  }

  EIGEN_ALWAYS_INLINE void general(const Line<T>& x, const Line<T>& y, Terms& terms) const {
    const Line<T> ratio = x / y;
    terms.push = beta == 0 ? y.inverse() : power(y, beta - 1).min(1 / kLeastFit<T>).eval();
    terms.pull = terms.push * ratio;
    if (!wants_loss) return;
    if (beta == 0) {
      terms.loss = ratio - 1 - logarithm<T>(ratio.max(kLeastFit<T>));
    } else {  // (x^β - β·x·y^(β-1) + (β - 1)·y^β) / (β(β - 1))
      const Line<T> own_power = power<T>(x.max(kLeastFit<T>), beta - 1).min(T(1e30));
      terms.loss = (x * own_power + terms.push * ((beta - 1) * y - beta * x)) / (beta * (beta - 1));
    }
  }

  template <auto formula>
  EIGEN_DONT_INLINE double run(const T* values, const T* weights, Index count, T* pull,
                               T* push) const {
    Line<T> total = Line<T>::Zero();
    for (Index at = 0; at < count; at += kLine<T>) {
      Line<T> x, c, y = line_at(pull + at).max(kLeastFit<T>), is_cell = Line<T>::Ones();
      if (const Index left = count - at; left >= kLine<T>) {
        x = line_at(values + at);
        c = weights ? line_at(weights + at) : is_cell;
      } else {
        for (Index i = 0; i < kLine<T>; ++i) {
          is_cell[i] = i < left;
          x[i] = i < left ? values[at + i] : 1;
          y[i] = i < left ? y[i] : 1;
        }
        c = is_cell;
        if (weights) std::copy_n(weights + at, left, c.data());
      }
      Terms terms{{}, {}, Line<T>::Zero()};
      (this->*formula)(x, y, terms);
      line_at(pull + at) = c * terms.pull;
      if (push) line_at(push + at) = (c - T(is_correction)) * terms.push;
      total += c * terms.loss;
      if (is_correction) total -= is_cell * y * terms.push * (1 / beta);
    }
    return total.sum();
  }
};

}  // namespace matfac
