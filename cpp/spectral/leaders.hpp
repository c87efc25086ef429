#pragma once

#include "common/views.hpp"

namespace matfac {

// The row of each column's largest magnitude. Of those equal but for rounding, the first counts.
template <class T>
void leading_rows(Dense<const T> matrix, Span<int64_t> rows);

}  // namespace matfac
