#include <limits>

#include "rows/half_sweep.hpp"
#include "rows/ways.hpp"

namespace matfac {
namespace {

template <class T>
class ConjugateGradient {
 public:
  ConjugateGradient(Span<const T> mean_squares, int steps, T tolerance, T relaxation)
      : mean_squares_(mean_squares),
        steps_(steps),
        // A smaller residual is rounding, and chasing it runs off along any free direction.
        tolerance_(std::max(tolerance, 16 * std::numeric_limits<T>::epsilon())),
        relaxation_(relaxation),
        vectors_(3 * mean_squares.size) {}

  double operator()(Row<T>& row, T* x) {
    constexpr T kTiny = std::numeric_limits<T>::min();
    const Dense<T> vectors{vectors_.data(), 3, row.width(), row.width()};
    auto inverse = row_of(vectors, 0), direction = row_of(vectors, 1), image = row_of(vectors, 2);
    auto residual = row.residual();
    row.estimate_diagonal(mean_squares_.data, inverse.data());
    for (Index d = 0; d < row.width(); ++d) inverse[d] = inverse[d] > kTiny ? 1 / inverse[d] : 0;
    direction = inverse.cwiseProduct(residual);
    T size = direction.dot(residual);
    const T enough = std::max(kTiny, tolerance_ * tolerance_ * size);
    double gain = 0;
    for (int step = 1; size > enough; ++step) {
      const bool is_last = step >= steps_;  // which needs no new residual
      const T curvature = row.curvature(direction.data(), is_last ? nullptr : image.data());
      // Far less curvature than the diagonal promises is rounding, along a free direction.
      if (!(curvature > 16 * std::numeric_limits<T>::epsilon() * size)) break;
      const T length = size / curvature;
      as_vector(x, row.width()) += relaxation_ * length * direction;
      gain += length * size;
      if (is_last) break;
      residual += length * image;
      const T next_size = inverse.cwiseProduct(residual).dot(residual);
      direction = inverse.cwiseProduct(residual) + next_size / size * direction;
      size = next_size;
    }
    return relaxation_ * (2 - relaxation_) * gain;
  }

 private:
  Span<const T> mean_squares_;
  int steps_;
  T tolerance_, relaxation_;
  Buffer<T> vectors_;
};

}  // namespace

template <class T>
void solve_rows_cg(RowProblem<T> problem, RowSolution<T> solution, Span<const T> mean_squares,
                   int steps, double tolerance, double relaxation, int threads) {
  require(mean_squares.size == problem.fixed.cols, "lengths differ");
  // Dividing by the rounding noise in an unused column would blow it up.
  T least = 0;
  for (const T square : mean_squares) least = std::max(least, T(1e-5) * square);
  const Vector<T> floored = as_vector(mean_squares.data, mean_squares.size).cwiseMax(least);
  mean_squares.data = floored.data();
  half_sweep(problem, solution, (steps + 1) * problem.fixed.cols, 8 + problem.gram.rows, threads,
             [=] { return ConjugateGradient<T>(mean_squares, steps, tolerance, relaxation); });
}

template void solve_rows_cg(RowProblem<float>, RowSolution<float>, Span<const float>, int, double,
                            double, int);
template void solve_rows_cg(RowProblem<double>, RowSolution<double>, Span<const double>, int,
                            double, double, int);

}  // namespace matfac
