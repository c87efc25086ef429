#include "rows/descents.hpp"

#include "bindings/rows.hpp"

namespace matfac::bindings {
namespace {

const Register descents([](py::module_& module) { def(module, "add_descents", &add_descents); });

}  // namespace
}  // namespace matfac::bindings
