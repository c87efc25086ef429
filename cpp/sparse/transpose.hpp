#pragma once

#include "common/views.hpp"

namespace matfac {

template <class T>
void transpose(Csr<T> matrix, CsrOutput<T> result, int threads);

}  // namespace matfac
