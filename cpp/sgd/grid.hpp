// The ratings, cut into a grid of blocks.
//
// Users and items are permuted, and then known by their positions. Each side is cut into bands,
// and a block is the ratings of one user band and one item band. A user band is a series of small
// tiles, and a cell is one tile's part of a block.
#pragma once

#include "common/views.hpp"

namespace matfac::sgd {

inline constexpr int kUserBits = 8;
inline constexpr Index kMaxTileUsers = Index{1} << kUserBits;
inline constexpr Index kMaxBandItems = Index{1} << (32 - kUserBits);

// A rating whose user counts from the start of its tile, and its item from the start of its band.
struct Entry {
  uint32_t key;
  float value;

  uint32_t user() const { return key & (kMaxTileUsers - 1); }
  uint32_t item() const { return key >> kUserBits; }
};

struct Grid {
  Span<Entry> entries;
  // Cell (tile, item band) has two runs of entries, each by user: the ordinary, then the held-out.
  Span<int64_t> run_offsets;
  Span<const int64_t> tile_starts;       // user positions
  Span<const int64_t> user_band_starts;  // tiles
  Span<const int64_t> item_band_starts;  // item positions

  Index tiles() const { return tile_starts.size - 1; }
  Index item_bands() const { return item_band_starts.size - 1; }
  int64_t* cell(Index tile, Index item_band) const {
    return &run_offsets[2 * (tile * item_bands() + item_band)];
  }
};

// What decides where a rating goes and what it is stored as.
struct Placement {
  Span<const int32_t> rows;        // the row of the matrix at each user position
  Span<const int32_t> user_codes;  // the user's code at each position, which keys the hash
  Span<const int32_t> item_order;  // the column at each item position
  uint64_t seed;
  Index held_one_in;     // one rating in this many is held out, or none if 0
  double offset, scale;  // an entry holds (value - offset) / scale
};

// Fills the entries and run offsets of `grid`.
void fill_grid(Csr<float> ratings, Placement placement, Grid grid, int threads);

}  // namespace matfac::sgd
