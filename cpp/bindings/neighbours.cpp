#include "bindings/bind.hpp"
#include "neighbours/averages.hpp"
#include "neighbours/similar.hpp"

namespace matfac::bindings {
namespace {

const Register neighbours([](py::module_& module) {
  def(module, "most_similar", &most_similar);
  def(module, "average_pairs", &average_pairs);
  def(module, "average_rows", &average_rows);
});

}  // namespace
}  // namespace matfac::bindings
