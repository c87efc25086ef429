#include "bindings/bind.hpp"
#include "neighbours/weights.hpp"

namespace matfac::bindings {
namespace {

const Register neighbour_weights([](py::module_& module) {
  def(module, "neighbour_terms", &neighbour_terms);
  def(module, "learn_neighbour_weights", &learn_neighbour_weights);
});

}  // namespace
}  // namespace matfac::bindings
