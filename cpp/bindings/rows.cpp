#include "bindings/rows.hpp"

#include "rows/basis.hpp"
#include "rows/biases.hpp"
#include "rows/ways.hpp"

namespace matfac::bindings {
namespace {

template <class T>
void def_ways(py::module_& module, const std::string& dtype) {
  def(module, ("solve_rows_cg_" + dtype).c_str(), &solve_rows_cg<T>);
  def(module, ("solve_rows_cholesky_" + dtype).c_str(), &solve_rows_cholesky<T>);
  def(module, ("solve_rows_nonnegative_" + dtype).c_str(), &solve_rows_nonnegative<T>);
}

const Register rows([](py::module_& module) {
  def_ways<float>(module, "float32");
  def_ways<double>(module, "float64");
  def(module, "split_score", &split_score);
  def(module, "solve_row_biases", &solve_row_biases);
  def(module, "transform_rows", &transform_rows);
  def(module, "tile_squares", &tile_squares);
  def(module, "random_rows", &random_rows);
});

}  // namespace
}  // namespace matfac::bindings
