#include "sparse/append.hpp"

#include "bindings/bind.hpp"

namespace matfac::bindings {
namespace {

const Register append([](py::module_& module) {
  def(module, "mark_stored_events", &mark_stored_events);
  def(module, "append_events", &append_events);
  def(module, "find_cells", &find_cells);
});

}  // namespace
}  // namespace matfac::bindings
