#include "rows/absorb.hpp"

#include "bindings/bind.hpp"

MATFAC_RECORD(matfac::AbsorbingSide) {
  return {field<Dense<float>>(record, "rows"), field<Span<float>>(record, "biases"),
          field<Csr<float>>(record, "added"), field<Span<const int64_t>>(record, "counts"),
          field<float>(record, "bias_reg")};
}

MATFAC_RECORD(matfac::Absorption) {
  return {{field<AbsorbingSide>(record, "users"), field<AbsorbingSide>(record, "items")},
          field<Span<const float>>(record, "penalties"),
          field<Index>(record, "rank"),
          field<bool>(record, "has_biases"),
          field<float>(record, "offset"),
          field<float>(record, "spread")};
}

namespace matfac::bindings {
namespace {

const Register absorb([](py::module_& module) {
  module.attr("NEW_SHARE") = kNewShare;
  def(module, "absorb_ratings", &absorb_ratings);
  def(module, "nudge_rows", &nudge_rows);
});

}  // namespace
}  // namespace matfac::bindings
