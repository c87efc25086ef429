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

// A request that is read once, and then answered for one row at a time.
struct Finder {
  const Catalog& catalog;
  Request request;

  // Returns the row's best items and their scores, leaving out `skipped` unless that is -1.
  py::tuple find(int32_t row, Index n, int32_t skipped) const {
    std::vector<int32_t> blocked(request.blocked_for_all.begin(), request.blocked_for_all.end());
    if (skipped >= 0) blocked.push_back(skipped);
    Request query = request;
    query.rows = {&row, 1};
    query.blocked_for_all = {blocked.data(), std::ssize(blocked)};
    std::vector<int32_t> items(n);
    std::vector<double> scores(n);
    {
      const py::gil_scoped_release released;
      search(catalog, query, {items.data(), 1, n, n}, {scores.data(), 1, n, n}, 1);
    }
    const Index size = std::ranges::find(items, -1) - items.begin();
    py::array_t<Index> codes(size);
    py::array_t<double> values(size);
    std::copy_n(items.data(), size, codes.mutable_data());
    std::copy_n(scores.data(), size, values.mutable_data());
    return py::make_tuple(codes, values);
  }
};

const Register topk([](py::module_& module) {
  py::class_<Catalog>(module, "Catalog", py::module_local())
      .def(py::init([](Side items, Span<const int32_t> members, float user_norm, int threads) {
             const py::gil_scoped_release released;
             return Catalog(items, members, user_norm, threads);
           }),
           py::keep_alive<1, 2>())
      .def("__len__", &Catalog::size);
  py::class_<Finder>(module, "Finder", py::module_local())
      .def(py::init(
               [](const Catalog& catalog, Request request) { return Finder{catalog, request}; }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("find", &Finder::find);
  def(module, "score_pairs", &score_pairs);
  def(module, "search", &search);
  def(module, "mark_hits", &mark_hits);
  def(module, "areas_under_curve", &areas_under_curve);
});

}  // namespace
}  // namespace matfac::bindings
