#include "bindings/bind.hpp"
#include "text/contexts.hpp"
#include "text/runs.hpp"

namespace matfac::bindings {
namespace {

const Register text([](py::module_& module) {
  def(module, "find_runs", &find_runs);
  py::class_<Contexts>(module, "Contexts", py::module_local())
      .def(py::init([](Span<const int32_t> tokens, Index n_terms, Index window, int threads) {
        const py::gil_scoped_release released;
        return Contexts(tokens, n_terms, window, threads);
      }))
      .def("nonzeros", &Contexts::nonzeros)
      .def("copy_to", &Contexts::copy_to);
});

}  // namespace
}  // namespace matfac::bindings
