#include "bindings/side.hpp"
#include "topk/pairs.hpp"

namespace matfac::bindings {
namespace {

const Register topk([](py::module_& module) { def(module, "score_pairs", &score_pairs); });

}  // namespace
}  // namespace matfac::bindings
