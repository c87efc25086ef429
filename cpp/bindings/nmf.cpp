#include "bindings/bind.hpp"
#include "nmf/divergence.hpp"
#include "nmf/hals.hpp"
#include "nmf/steps.hpp"

#define MATFAC_NMF_RECORDS(T)                                                                     \
  MATFAC_RECORD(matfac::Factor<T>) {                                                              \
    return {field<Dense<T>>(record, "rows"), field<Index>(record, "rank"),                        \
            field<Index>(record, "held"),    field<double>(record, "l1"),                         \
            field<double>(record, "l2"),     field<Dense<T>>(record, "plain")};                   \
  }                                                                                               \
  MATFAC_RECORD(matfac::Cells<T>) {                                                               \
    return {field<Dense<const T>>(record, "dense"), field<Csr<T>>(record, "sparse"),              \
            field<Dense<const T>>(record, "weight_rows")};                                        \
  }                                                                                               \
  MATFAC_RECORD(matfac::Deferred<T>) {                                                            \
    if (py::isinstance<py::array>(record)) return {record.cast<Dense<const T>>(), {}, {}};        \
    return {field<Dense<const T>>(record, "dense"), field<Csr<T>>(record, "sparse"),              \
            field<Dense<const T>>(record, "right")};                                              \
  }                                                                                               \
  MATFAC_RECORD(matfac::Gradient<T>) {                                                            \
    return {field<Dense<T>>(record, "pull"), field<Dense<T>>(record, "push"),                     \
            field<Span<double>>(record, "losses"), field<Span<const uint8_t>>(record, "active")}; \
  }
MATFAC_NMF_RECORDS(float)
MATFAC_NMF_RECORDS(double)

MATFAC_RECORD(matfac::Momentum) {
  return {field<Span<int32_t>>(record, "ages"), field<double>(record, "most"),
          field<double>(record, "floor"), field<Span<double>>(record, "gains"),
          field<Span<const uint8_t>>(record, "active")};
}

namespace matfac::bindings {
namespace {

template <class T>
void bind_nmf(py::module_ module) {
  def(module, "hals", &hals<T>);
  def(module, "gradient_by_tiles", &gradient_by_tiles<T>);
  def(module, "gradient_by_entries", &gradient_by_entries<T>);
  def(module, "multiplicative_step", &multiplicative_step<T>);
  def(module, "gradient_step", &gradient_step<T>);
}

// A record of the wrong dtype raises instead of passing to the next overload, so each has a module.
const Register nmf([](py::module_& module) {
  bind_nmf<float>(module.def_submodule("nmf_float32"));
  bind_nmf<double>(module.def_submodule("nmf_float64"));
});

}  // namespace
}  // namespace matfac::bindings
