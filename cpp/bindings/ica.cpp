#include "bindings/bind.hpp"
#include "ica/start.hpp"

#define MATFAC_SIGNALS_RECORD(T)                                                  \
  MATFAC_RECORD(matfac::Signals<T>) {                                             \
    return {field<Dense<const T>>(record, "tiles"), field<Index>(record, "size"), \
            field<Index>(record, "count")};                                       \
  }
MATFAC_SIGNALS_RECORD(float)
MATFAC_SIGNALS_RECORD(double)

MATFAC_RECORD(matfac::Unmixing) {
  return {field<Dense<double>>(record, "matrix"), field<Span<uint8_t>>(record, "is_sub"),
          field<Span<double>>(record, "variances")};
}

namespace matfac::bindings {
namespace {

template <class T>
void bind_ica(py::module_ module) {
  def(module, "source_moments",
      [](Signals<T> signals, Dense<const T> unmixing, Span<const uint8_t> is_sub,
         Dense<double> moments, int threads) {
        source_moments(signals, unmixing, is_sub, Pairing::kScores, moments, threads);
      });
  def(module, "start_unmixing", &start_unmixing<T>);
  py::class_<Infomax<T>>(module, "Infomax", py::module_local())
      .def(py::init([](Signals<T> signals, Unmixing unmixing, bool extended, int threads) {
             const py::gil_scoped_release released;
             return Infomax<T>(signals, unmixing, extended, threads);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("step", &Infomax<T>::step, py::call_guard<py::gil_scoped_release>());
}

const Register ica([](py::module_& module) {
  module.attr("SIGNAL_TILE") = kSignalTile;
  bind_ica<float>(module.def_submodule("ica_float32"));
  bind_ica<double>(module.def_submodule("ica_float64"));
});

}  // namespace
}  // namespace matfac::bindings
