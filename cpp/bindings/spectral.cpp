#include "bindings/bind.hpp"
#include "spectral/centring.hpp"
#include "spectral/leaders.hpp"
#include "spectral/normal.hpp"
#include "spectral/projection.hpp"
#include "spectral/reduction.hpp"
#include "spectral/scatter.hpp"
#include "spectral/tridiagonal.hpp"

namespace matfac::bindings {
namespace {

template <class T>
void bind_spectral(py::module_& module) {
  def(module, "summarise_columns", &summarise_columns<T>);
  def(module, "summarise_rows", &summarise_rows<T>);
  def(module, "subtract_row", &subtract_row<T>);
  def(module, "transpose_centred", &transpose_centred<T>);
  def(module, "leading_rows", &leading_rows<T>);
  def(module, "scatter_matrix", &scatter_matrix<T>);
  def(module, "normal_times", &normal_times<T>);
  def(module, "dense_normal_times", &dense_normal_times<T>);
  def(module, "project_dense", &project_dense<T>);
  def(module, "project_sparse", &project_sparse<T>);
  def(module, "project_into_tiles", &project_into_tiles<T>);
}

const Register single_precision(bind_spectral<float>), double_precision(bind_spectral<double>);

const Register symmetric([](py::module_& module) {
  def(module, "tridiagonalise", &tridiagonalise);
  def(module, "apply_reflections", &apply_reflections);
  def(module, "tridiagonal_values", &tridiagonal_values);
  def(module, "tridiagonal_vectors", &tridiagonal_vectors);
});

}  // namespace
}  // namespace matfac::bindings
