#pragma once

#include "common/side.hpp"

namespace matfac {

// scores[n] = offset + user bias + item bias + p·q. A negative code has neither bias nor factors.
void score_pairs(Side users, Side items, Span<const int32_t> user_codes,
                 Span<const int32_t> item_codes, double offset, Span<double> scores, int threads);

}  // namespace matfac
