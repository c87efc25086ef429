#include "bindings/bind.hpp"
#include "ica/moments.hpp"

namespace matfac::bindings {
namespace {

const Register ica([](py::module_& module) {
  def(module, "source_moments", &source_moments<float>);
  def(module, "source_moments", &source_moments<double>);
});

}  // namespace
}  // namespace matfac::bindings
