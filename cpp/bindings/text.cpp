#include "bindings/bind.hpp"
#include "text/runs.hpp"

namespace matfac::bindings {
namespace {

const Register text([](py::module_& module) { def(module, "find_runs", &find_runs); });

}  // namespace
}  // namespace matfac::bindings
