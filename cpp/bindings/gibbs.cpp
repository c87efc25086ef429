#include "gibbs/gibbs.hpp"

#include "bindings/rows.hpp"

MATFAC_RECORD(matfac::Draw) {
  return {field<float>(record, "reflection"), field<float>(record, "noise"),
          field<uint64_t>(record, "seed")};
}

MATFAC_RECORD(matfac::SampledRows) {
  return {field<Draw>(record, "draw"), field<Span<const float>>(record, "column_weights"),
          field<Dense<float>>(record, "centres"), field<Dense<float>>(record, "variances"),
          field<Span<float>>(record, "residuals")};
}

namespace matfac::bindings {
namespace {

const Register gibbs([](py::module_& module) {
  def(module, "draw_rows", &draw_rows);
  def(module, "draw_coefficients", &draw_coefficients);
  def(module, "draw_effects", &draw_effects);
  def(module, "draw_latents", &draw_latents);
});

}  // namespace
}  // namespace matfac::bindings
