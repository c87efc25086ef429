#include "bindings/bind.hpp"
#include "sparse/codes.hpp"
#include "sparse/events.hpp"
#include "sparse/moments.hpp"
#include "sparse/transpose.hpp"

namespace matfac::bindings {
namespace {

const Register sparse([](py::module_& module) {
  def(module, "mark_present", &mark_present<int32_t>);
  def(module, "mark_present", &mark_present<int64_t>);
  def(module, "look_up", &look_up<int32_t>);
  def(module, "look_up", &look_up<int64_t>);
  def(module, "count_codes", &count_codes);
  def(module, "row_moments", &row_moments);
  def(module, "sort_events", &sort_events);
  def(module, "count_pairs", &count_pairs);
  def(module, "merge_pairs", &merge_pairs);
  def(module, "transpose", &transpose<float>);
  def(module, "transpose", &transpose<double>);
});

}  // namespace
}  // namespace matfac::bindings
