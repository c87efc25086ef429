#include "kmeans/kmeans.hpp"

#include "bindings/bind.hpp"
#include "kmeans/seeding.hpp"

#define MATFAC_KMEANS_RECORDS(T)                                                                  \
  MATFAC_RECORD(matfac::Points<T>) {                                                              \
    return {field<Dense<const T>>(record, "dense"), field<Csr<T>>(record, "sparse"),              \
            field<Span<const T>>(record, "origin"), field<Span<const double>>(record, "weights"), \
            field<Span<const double>>(record, "norms")};                                          \
  }
MATFAC_KMEANS_RECORDS(float)
MATFAC_KMEANS_RECORDS(double)

MATFAC_RECORD(matfac::Assignment) {
  return {field<Span<int32_t>>(record, "labels"), field<Span<double>>(record, "slacks"),
          field<Span<const double>>(record, "drifts")};
}

namespace matfac::bindings {
namespace {

template <class T>
void bind_kmeans(py::module_ module) {
  def(module, "assign_points", &assign_points<T>);
  def(module, "move_points", &move_points<T>);
  def(module, "squared_distances", &squared_distances<T>);
  def(module, "move_means", &move_means<T>);
  def(module, "label_points", &label_points<T>);
  def(module, "all_distances", &all_distances<T>);
  def(module, "plus_plus", &plus_plus<T>);
}

const Register kmeans([](py::module_& module) {
  bind_kmeans<float>(module.def_submodule("kmeans_float32"));
  bind_kmeans<double>(module.def_submodule("kmeans_float64"));
});

}  // namespace
}  // namespace matfac::bindings
