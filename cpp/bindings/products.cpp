#include "products/products.hpp"

#include "bindings/bind.hpp"

namespace matfac::bindings {
namespace {

template <class T>
void bind_products(py::module_& module) {
  def(module, "sparse_times", &sparse_times<T>);
  def(module, "dense_times", &dense_times<T>);
  def(module, "transposed_times", &transposed_times<T>);
  def(module, "sampled_product", &sampled_product<T>);
}

const Register single_products(bind_products<float>), double_products(bind_products<double>);

}  // namespace
}  // namespace matfac::bindings
