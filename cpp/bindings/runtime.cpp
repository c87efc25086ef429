#include "bindings/bind.hpp"
#include "common/parallel.hpp"

namespace matfac::bindings {
namespace {

// Lets Python run its signal handlers; Ctrl-C comes back as a KeyboardInterrupt.
void raise_pending_signal() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

const Register runtime([](py::module_& module) {
  set_interrupt_check(raise_pending_signal);
  module.def("thread_limit", &thread_limit);
  module.def("address", [](py::array array) { return reinterpret_cast<uintptr_t>(array.data()); });
});

}  // namespace
}  // namespace matfac::bindings

void bind_core(PyObject* target) {
  auto module = pybind11::reinterpret_borrow<pybind11::module_>(target);
  for (const auto binder : matfac::bindings::binders()) binder(module);
}
