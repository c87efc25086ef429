#pragma once

#include "common/views.hpp"

namespace matfac {

// block = aᵀ(a·block) in one pass over `a`, without storing a·block. The block is contiguous and 8
// or 16 wide. The rows of `a` are cut into as many slabs as `partials` has room for such blocks.
template <class T>
void normal_times(Csr<T> a, Dense<T> block, Dense<T> partials, int threads);

// The same for a dense `a` less a row of means, which may be empty, or for the transpose of that.
template <class T>
void dense_normal_times(Dense<const T> a, Span<const T> mean, bool transposed, Dense<T> block,
                        Dense<T> partials, int threads);

}  // namespace matfac
