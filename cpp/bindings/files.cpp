#include "bindings/bind.hpp"
#include "files/plain_rows.hpp"
#include "files/spellings.hpp"

namespace matfac::bindings {
namespace {

template <class... Number>
void def_read_numbers(py::module_& module) {
  using py::overload_cast;
  (def(module, "read_numbers",
       overload_cast<Span<const uint8_t>, Dense<const int32_t>, Index, Span<Number>>(read_numbers)),
   ...);
}

const Register files([](py::module_& module) {
  module.attr("SPARE_ENDS") = kSpareEnds;
  def(module, "find_field_ends", &find_field_ends);
  def(module, "remove_quotes", &remove_quotes);
  def_read_numbers<int32_t, int64_t, float, double>(module);
  def(module, "read_text", &read_text);
  py::class_<Spellings>(module, "Spellings", py::module_local())
      .def(py::init())
      .def("number", &Spellings::number, py::call_guard<py::gil_scoped_release>())
      .def("count", &Spellings::count)
      .def("bytes", &Spellings::bytes)
      .def("copy_to", &Spellings::copy_to);
});

}  // namespace
}  // namespace matfac::bindings
