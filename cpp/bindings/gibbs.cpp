#include "gibbs/gibbs.hpp"

#include "bindings/bind.hpp"

MATFAC_RECORD(matfac::Draw) {
  return {field<float>(record, "reflection"), field<float>(record, "noise"),
          field<uint64_t>(record, "seed")};
}

MATFAC_RECORD(matfac::RowPrior) {
  return {field<Dense<const float>>(record, "means"),
          field<Span<const float>>(record, "precisions")};
}

MATFAC_RECORD(matfac::RowLikelihood) {
  return {field<Csr<float>>(record, "targets"), field<Dense<const float>>(record, "other"),
          field<Span<const float>>(record, "weights"),
          field<Span<const float>>(record, "other_weights")};
}

namespace matfac::bindings {
namespace {

const Register gibbs([](py::module_& module) {
  def(module, "draw_rows", &draw_rows);
  def(module, "draw_coefficients", &draw_coefficients);
  def(module, "draw_effects", &draw_effects);
});

}  // namespace
}  // namespace matfac::bindings
