#include "kmeans/kmeans.hpp"

#include "bindings/bind.hpp"

#define MATFAC_KMEANS_RECORDS(T)                                                               \
  MATFAC_RECORD(matfac::Points<T>) {                                                           \
    return {field<Dense<const T>>(record, "dense"), field<Csr<T>>(record, "sparse"),           \
            field<Span<const double>>(record, "weights"),                                      \
            field<Span<const double>>(record, "norms")};                                       \
  }                                                                                            \
  MATFAC_RECORD(matfac::Centers<T>) {                                                          \
    return {field<Dense<const T>>(record, "slopes"), field<Span<const T>>(record, "offsets")}; \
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
  def(module, "try_centers", &try_centers<T>);
}

const Register kmeans([](py::module_& module) {
  bind_kmeans<float>(module.def_submodule("kmeans_float32"));
  bind_kmeans<double>(module.def_submodule("kmeans_float64"));
});

}  // namespace
}  // namespace matfac::bindings
