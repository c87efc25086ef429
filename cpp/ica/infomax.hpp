// Maximum-likelihood unmixing of white signals, by L-BFGS on relative steps W ← (I + D) W with an
// approximate Hessian as its preconditioner (Ablin, Cardoso and Gramfort 2018).
// With sources y = W x, the loss is -ln|det W| + Σ_i E[ρ_i(y_i)].
#pragma once

#include <deque>
#include <valarray>
#include <vector>

#include "ica/moments.hpp"

namespace matfac {

// The caller's arrays, which hold the start and are brought up to date by each step.
struct Unmixing {
  Dense<double> matrix;
  Span<uint8_t> is_sub;
  Span<double> variances;  // of the sources; only written

  void require_size(Index k) const {
    require(k > 0 && matrix.rows == k && matrix.cols == k && matrix.stride == k &&
                is_sub.size == k && variances.size == k,
            "the unmixing matrix does not match the signals");
  }
};

template <class T>
class Infomax {
 public:
  // If `extended`, a source may change between the super- and the sub-Gaussian density.
  Infomax(Signals<T> signals, Unmixing unmixing, bool extended, int threads);

  // Returns the loss and the largest entry of the gradient after one more step.
  std::pair<double, double> step();

 private:
  using Square = std::valarray<double>;  // k by k, row after row

  struct Point {
    Square unmixing, gradient;                                    // the gradient is E[ρ'(y) yᵀ] - I
    std::valarray<double> variances, curvatures, curved_squares;  // E[y²], E[ρ''], E[ρ'' y²]
    double loss = 0;
  };
  struct Secant {
    Square step, change;
    double product;
  };

  std::valarray<double> measure(const Square& unmixing, Pairing pairing) const;
  Point point_at(Square unmixing) const;
  void measure_dependence();
  Square newton(const Square& gradient) const;
  Square inverse_hessian(Square gradient) const;
  bool descend();
  bool switch_densities();

  Signals<T> signals_;
  Unmixing out_;
  Index size_, passes_ = 0;
  int threads_;
  std::vector<int> switches_left_;
  Square dependence_;  // E[ρ''_i y_j²] / (E[ρ''_i] E[y_j²])
  std::deque<Secant> secants_;
  Point at_;
};

}  // namespace matfac
