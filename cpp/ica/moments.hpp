// The one pass over the data that each step of ICA needs.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Samples in a tile: whole cache lines, few enough to stay in cache, and no power of two.
inline constexpr Index kSignalTile = 480;

// `count` samples of `size` signals, tile after tile. A tile has a row for each signal, and the
// last is filled up with zeros.
template <class T>
struct Signals {
  Dense<const T> tiles;
  Index size = 0, count = 0;
};

// The columns of the moments that follow the square part.
enum Moment { kLogCosh, kSquare, kTanhSquare, kCurvedSquare, kOwnMoments };

// What the square part holds: E[ρ'_i(y_i) y_j], or E[ρ''_i(y_i) y_j²].
enum class Pairing { kScores, kCurvatures };

// For k sources y = unmixing · x, fills the k by k + 4 matrix `moments` with means over the
// samples. Row i holds the pairing with each j, and then E[ln cosh y_i], E[y_i²], E[tanh² y_i] and
// E[ρ''_i y_i²]. ρ_i is ln cosh y, or where `is_sub` y²/2 - ln cosh y.
template <class T>
void source_moments(Signals<T> signals, Dense<const T> unmixing, Span<const uint8_t> is_sub,
                    Pairing pairing, Dense<double> moments, int threads);

}  // namespace matfac
