#include "sgd/grid.hpp"

#include "common/eigen.hpp"
#include "common/parallel.hpp"
#include "common/random.hpp"

namespace matfac::sgd {
namespace {

struct ItemPlace {
  uint32_t key, run;
};

std::vector<ItemPlace> place_items(Span<const int32_t> order, Span<const int64_t> band_starts) {
  std::vector<ItemPlace> places(order.size);
  for (Index band = 0; band + 1 < band_starts.size; ++band) {
    const Index size = band_starts[band + 1] - band_starts[band];
    require(size <= kMaxBandItems, "a band has more than 16,777,216 items; raise n_bands");
    for (uint32_t item = 0; item < size; ++item) {
      places[order[band_starts[band] + item]] = {item << kUserBits,
                                                 static_cast<uint32_t>(2 * band)};
    }
  }
  return places;
}

// Sorts one tile's ratings into their runs, keeping each user's together.
class TileFiller {
 public:
  TileFiller(Csr<float> ratings, const Placement& placement, const Grid& grid,
             const ItemPlace* places)
      : ratings_(ratings), placement_(placement), grid_(grid), places_(places) {}

  void fill(Index tile, int64_t begin, int64_t end) {
    const Index first = grid_.tile_starts[tile], last = grid_.tile_starts[tile + 1];
    require(last - first <= kMaxTileUsers, "a tile has too many users");
    if (std::ssize(runs_) < end - begin) staged_.resize(end - begin), runs_.resize(end - begin);
    Index size = 0;
    for (Index position = first; position < last; ++position) {
      if (position + 2 < last) fetch(placement_.rows[position + 2]);
      size += stage(position, static_cast<uint32_t>(position - first), size);
    }
    cursors_.assign(2 * grid_.item_bands(), 0);
    int64_t* const cursors = cursors_.data();
    const uint16_t* const runs = runs_.data();
    for (Index n = 0; n < size; ++n) ++cursors[runs[n]];
    std::exclusive_scan(cursors_.begin(), cursors_.end(), cursors, begin);
    std::ranges::copy(cursors_, grid_.cell(tile, 0));
    Entry* const entries = grid_.entries.data;
    const Entry* const staged = staged_.data();
    for (Index n = 0; n < size; ++n) entries[cursors[runs[n]]++] = staged[n];
  }

 private:
  void fetch(Index row) const {
    const Index count = std::min<Index>(ratings_.count(row), 128);
    prefetch(ratings_.columns + ratings_.offsets[row], count);
    prefetch(ratings_.values + ratings_.offsets[row], count);
  }

  Index stage(Index position, uint32_t user, Index to) {
    const Index row = placement_.rows[position], count = ratings_.count(row);
    const int32_t* __restrict const items = ratings_.columns + ratings_.offsets[row];
    const float* __restrict const values = ratings_.values + ratings_.offsets[row];
    const auto offset = static_cast<float>(placement_.offset),
               scale = static_cast<float>(placement_.scale);
    Entry* __restrict const staged = staged_.data() + to;
    uint16_t* __restrict const runs = runs_.data() + to;
    for (Index n = 0; n < count; ++n) {
      const ItemPlace place = places_[items[n]];
      staged[n] = {place.key | user, (values[n] - offset) / scale};
      runs[n] = static_cast<uint16_t>(place.run);
    }
    // One rating in each stretch of a user's, chosen by hash, is held out.
    if (const Index stride = placement_.held_one_in) {
      Random random(placement_.seed, placement_.user_codes[position]);
      for (Index start = 0; start < count; start += stride) {
        if (const Index n = start + random.below(stride); n < count) ++runs[n];
      }
    }
    return count;
  }

  const Csr<float> ratings_;
  const Placement& placement_;
  const Grid& grid_;
  const ItemPlace* const places_;
  std::vector<Entry> staged_;
  std::vector<uint16_t> runs_;
  std::vector<int64_t> cursors_;
};

}  // namespace

void fill_grid(Csr<float> ratings, Placement placement, Grid grid, int threads) {
  const auto places = place_items(placement.item_order, grid.item_band_starts);
  std::vector<int64_t> offsets(grid.tiles() + 1);
  for (Index tile = 0; tile < grid.tiles(); ++tile) {
    offsets[tile + 1] = offsets[tile];
    for (Index at = grid.tile_starts[tile]; at < grid.tile_starts[tile + 1]; ++at) {
      offsets[tile + 1] += ratings.count(placement.rows[at]);
    }
  }
  require(offsets.back() == grid.entries.size, "the grid does not match the ratings");
  grid.run_offsets[grid.run_offsets.size - 1] = offsets.back();
  parallel_for(
      grid.tiles(), threads, [&] { return TileFiller(ratings, placement, grid, places.data()); },
      [&](Index tile, TileFiller& filler) { filler.fill(tile, offsets[tile], offsets[tile + 1]); });
}

}  // namespace matfac::sgd
