// Updates of a factor from the two parts of its gradient.
#pragma once

#include "nmf/factor.hpp"
#include "products/deferred.hpp"

namespace matfac {

// Each row's own momentum, for a factor that has `plain`. It builds up with the row's `ages`, and
// starts again when the gradient turns against it.
struct Momentum {
  Span<int32_t> ages;
  double most = 0;
  double floor = 0;    // no entry falls below this share of its row's mean, so all can regrow
  Span<double> gains;  // optional, written: how far the plain update lowers the loss, roughly
  Span<const uint8_t> active;  // optional: rows marked 0 are left alone
};

// w ← w·(pull / (push + l1 + l2·w))^γ, which never raises the loss. Returns Σ w·pull.
template <class T>
double multiplicative_step(Factor<T> own, Deferred<T> pull, Deferred<T> push, double beta,
                           Momentum momentum, int threads);

// w ← max(0, w - step·(push - pull + l1 + l2·w)). Returns Σ w·pull.
template <class T>
double gradient_step(Factor<T> own, Deferred<T> pull, Deferred<T> push, double step, int threads);

}  // namespace matfac
