// The items that may be listed, arranged so that a search can stop early.
#pragma once

#include <vector>

#include "common/side.hpp"

namespace matfac {

// By Cauchy and Schwarz, an item adds at most bias + |p|·|q| to the score of a user with factors p.
// Members are placed in falling order of that bound for a typical user, and cut into panels.
struct Catalog {
  struct Reach {
    float bias, norm;
    float bound(float user_norm) const { return bias + user_norm * norm; }
  };
  struct alignas(64) Line {
    float values[16];
  };

  // The arrays of `items` must outlive the catalog.
  Catalog(Side items, Span<const int32_t> members, float typical_user_norm, int threads);

  Index size() const { return static_cast<Index>(item_at.size()); }
  Index n_panels() const { return static_cast<Index>(reach.size()); }
  const float* panel(Index i) const {
    return reinterpret_cast<const float*>(storage.data()) + i * panel_size;
  }

  Side items;
  std::vector<int32_t> item_at;   // by place
  std::vector<int32_t> place_of;  // by item; the first place after the panels for a non-member
  std::vector<Reach> reach;       // the greatest bias and norm in each panel
  std::vector<Reach> reach_from;  // the same over a panel and all after it
  float largest_bias = 0;         // in magnitude
  Index panel_size;
  std::vector<Line> storage;
};

}  // namespace matfac
