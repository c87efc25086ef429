// A start for Infomax, found on a sample, where the long way from a random rotation is cheap.
#pragma once

#include "ica/infomax.hpp"

namespace matfac {

// Fills `out` with a matrix that nearly unmixes the signals. If `extended`, sources that look
// sub-Gaussian are given that density.
template <class T>
void start_unmixing(Signals<T> signals, bool extended, uint64_t seed, Unmixing out, int threads);

}  // namespace matfac
