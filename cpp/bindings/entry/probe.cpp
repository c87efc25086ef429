// Tells which builds of the core this CPU can run: merely importing another is an illegal
// instruction. The plain C API keeps this module tiny.
#include <Python.h>

namespace {

// The x86-64 microarchitecture level, judged by the features that compilers emit code for.
long cpu_level() {
#if defined(__x86_64__) && defined(__GNUC__)
  __builtin_cpu_init();
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))) {
    return 1;
  }
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                 __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                 __builtin_cpu_supports("avx512vl")
             ? 4
             : 3;
#else
  return 1;
#endif
}

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_probe", nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__probe() {
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddIntConstant(module, "level", cpu_level()) < 0) Py_CLEAR(module);
  return module;
}
