// (matrix - 1 meanᵀ) · axes, without a centred copy. Rows of `axes` hold whole cache lines.
#pragma once

#include "common/views.hpp"

namespace matfac {

// `out` takes as many of the product's columns as it has room for. `mean` may be empty.
template <class T>
void project_dense(Dense<const T> matrix, Span<const T> mean, Dense<const T> axes, Dense<T> out,
                   int threads);

template <class T>
void project_sparse(Csr<T> matrix, Span<const T> mean, Dense<const T> axes, Dense<T> out,
                    int threads);

// As project_dense, but each run of tiles.cols rows is transposed, and these tiles are stacked.
template <class T>
void project_into_tiles(Dense<const T> matrix, Span<const T> mean, Dense<const T> axes,
                        Dense<T> tiles, int threads);

}  // namespace matfac
