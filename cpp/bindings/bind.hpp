// What every bindings file uses: registration, and conversion of NumPy arrays to views.
// Arrays are never copied or cast here; a wrong dtype or layout is a TypeError.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <vector>

#include "common/views.hpp"

namespace matfac::bindings {

namespace py = pybind11;

using Binder = void (*)(py::module_&);

inline std::vector<Binder>& binders() {
  static std::vector<Binder> all;
  return all;
}

// A file-level `const Register` adds its functions to the module.
struct Register {
  explicit Register(Binder binder) { binders().push_back(binder); }
};

// Binds a function that runs without the GIL.
template <class Function>
void def(py::module_& module, const char* name, Function function) {
  module.def(name, function, py::call_guard<py::gil_scoped_release>());
}

// An attribute of a Python record. A view stays valid while the record holds the array.
template <class T>
T field(py::handle record, const char* name) {
  return record.attr(name).cast<T>();
}

// The data of an array of T with this many dimensions and contiguous rows; else false.
template <class T>
bool borrow(py::handle source, int dimensions, T*& data) {
  if (!py::array_t<std::remove_const_t<T>, 0>::check_(source)) return false;
  const auto array = py::reinterpret_borrow<py::array>(source);
  if (array.ndim() != dimensions || (!std::is_const_v<T> && !array.writeable())) return false;
  if (!(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_)) return false;
  const bool has_rows = array.size() > 0 && array.shape(dimensions - 1) > 1;
  if (has_rows && array.strides(dimensions - 1) != Index{sizeof(T)}) return false;
  data = static_cast<T*>(const_cast<void*>(array.data()));
  return true;
}

// Fills either kind of sparse view from a matfac.runtime.sparse.Csr.
template <class Sparse>
bool borrow_sparse(py::handle source, Sparse& matrix) {
  if (!py::hasattr(source, "offsets") || !borrow(source.attr("offsets"), 1, matrix.offsets) ||
      !borrow(source.attr("columns"), 1, matrix.columns) ||
      !borrow(source.attr("values"), 1, matrix.values)) {
    return false;
  }
  matrix.rows = static_cast<Index>(py::len(source.attr("offsets"))) - 1;
  matrix.cols = field<Index>(source, "n_columns");
  return true;
}

}  // namespace matfac::bindings

// Lets a Python record stand for a C++ struct; the body builds the struct from `record`.
#define MATFAC_RECORD(Type)                                  \
  namespace matfac::bindings {                               \
  inline Type read_record(py::handle record, const Type*);   \
  }                                                          \
  template <>                                                \
  struct pybind11::detail::type_caster<Type> {               \
    PYBIND11_TYPE_CASTER(Type, const_name(#Type));           \
    bool load(handle source, bool) {                         \
      value = matfac::bindings::read_record(source, &value); \
      return true;                                           \
    }                                                        \
  };                                                         \
  inline Type matfac::bindings::read_record(py::handle record, const Type*)

namespace pybind11::detail {

template <class T>
struct type_caster<matfac::Span<T>> {
  PYBIND11_TYPE_CASTER(matfac::Span<T>, const_name("vector"));
  bool load(handle source, bool) {
    if (source.is_none()) return true;
    if (!matfac::bindings::borrow(source, 1, value.data)) return false;
    value.size = reinterpret_borrow<array>(source).size();
    return true;
  }
};

template <class T>
struct type_caster<matfac::Dense<T>> {
  PYBIND11_TYPE_CASTER(matfac::Dense<T>, const_name("matrix"));
  bool load(handle source, bool) {
    if (source.is_none()) return true;
    if (!matfac::bindings::borrow(source, 2, value.data)) return false;
    const auto matrix = reinterpret_borrow<array>(source);
    value.rows = matrix.shape(0);
    value.cols = matrix.shape(1);
    value.stride = value.rows > 1 ? matrix.strides(0) / matfac::Index{sizeof(T)} : value.cols;
    return value.stride >= value.cols;
  }
};

template <class T>
struct type_caster<matfac::Csr<T>> {
  PYBIND11_TYPE_CASTER(matfac::Csr<T>, const_name("Csr"));
  bool load(handle source, bool) {
    return source.is_none() || matfac::bindings::borrow_sparse(source, value);
  }
};

template <class T>
struct type_caster<matfac::CsrOutput<T>> {
  PYBIND11_TYPE_CASTER(matfac::CsrOutput<T>, const_name("Csr"));
  bool load(handle source, bool) { return matfac::bindings::borrow_sparse(source, value); }
};

}  // namespace pybind11::detail
