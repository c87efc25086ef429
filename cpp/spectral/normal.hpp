#pragma once

#include "common/views.hpp"

namespace matfac {

// block = aᵀ(a·block) in one pass over `a`, without storing a·block. The block is contiguous and 8
// or 16 wide. The rows of `a` are cut into as many slabs as `partials` has room for such blocks.
template <class T>
void normal_times(Csr<T> a, Dense<T> block, Dense<T> partials, int threads);

}  // namespace matfac
