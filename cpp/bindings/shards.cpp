#include "sparse/shards.hpp"

#include "bindings/bind.hpp"

namespace matfac::bindings {
namespace {

template <class T>
void deal_to_list(Span<const int32_t> shards, Span<const T> elements, const py::list& pieces) {
  std::vector<Span<T>> views;
  for (const py::handle piece : pieces) views.push_back(piece.cast<Span<T>>());
  const py::gil_scoped_release unlocked;
  deal(shards, elements, std::move(views));
}

const Register shards([](py::module_& module) {
  module.def("deal", &deal_to_list<int32_t>);
  module.def("deal", &deal_to_list<float>);
  module.def("deal", &deal_to_list<double>);
  def(module, "merge_rows", &merge_rows);
});

}  // namespace
}  // namespace matfac::bindings
