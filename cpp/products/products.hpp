// Threaded matrix products. Rows of `b` and `out` hold whole cache lines. Tiles depend on shapes
// alone, so the bits do not depend on `threads`.
#pragma once

#include <vector>

#include "common/views.hpp"

namespace matfac {

// out = a·b, or with `add` out += a·b. A row of it does not depend on the other rows of `a`.
template <class T>
void sparse_times(Csr<T> a, Dense<const T> b, Dense<T> out, bool add, int threads);
template <class T>
void dense_times(Dense<const T> a, Dense<const T> b, Dense<T> out, bool add, int threads);

// out = aᵀ·b. If `a` is `b`, this Gram matrix takes about half the work.
template <class T>
void transposed_times(Dense<const T> a, Dense<const T> b, Dense<T> out, int threads);

// out[e] = a[i]·b[j] for each entry e = (i, j) of `cells`. Rows of `a` hold whole lines too.
template <class T>
void sampled_product(Csr<T> cells, Dense<const T> a, Dense<const T> b, Span<T> out, int threads);

// Runs of sparse rows that each take some tens of microseconds against factors of this width.
template <class T>
std::vector<Index> product_cuts(Csr<T> a, Index width);

}  // namespace matfac
