#include "bindings/side.hpp"
#include "topk/judge.hpp"
#include "topk/pairs.hpp"
#include "topk/search.hpp"

MATFAC_RECORD(matfac::Request) {
  return {field<Side>(record, "users"),
          field<Span<const int32_t>>(record, "rows"),
          field<double>(record, "offset"),
          field<Csr<float>>(record, "seen"),
          field<Csr<float>>(record, "blocked"),
          field<Span<const int32_t>>(record, "blocked_for_all"),
          field<Csr<float>>(record, "allowed"),
          field<Span<const bool>>(record, "is_restricted"),
          field<Dense<const float>>(record, "extra")};
}

namespace matfac::bindings {
namespace {

const Register topk([](py::module_& module) {
  py::class_<Catalog>(module, "Catalog", py::module_local())
      .def(py::init([](Side items, Span<const int32_t> members, float user_norm, int threads) {
             const py::gil_scoped_release released;
             return Catalog(items, members, user_norm, threads);
           }),
           py::keep_alive<1, 2>())
      .def("__len__", &Catalog::size);
  def(module, "score_pairs", &score_pairs);
  def(module, "search", &search);
  def(module, "mark_hits", &mark_hits);
  def(module, "areas_under_curve", &areas_under_curve);
});

}  // namespace
}  // namespace matfac::bindings
