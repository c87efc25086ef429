// The entry point, compiled once for each instruction set under the name MATFAC_MODULE.
#include <pybind11/pybind11.h>

void bind_core(PyObject* module);

PYBIND11_MODULE(MATFAC_MODULE, module) { bind_core(module.ptr()); }
