// Numbering integer ids whose range is small enough for a table.
#pragma once

#include "common/views.hpp"

namespace matfac {

// present[key - low] = 1 for each key.
template <class Key>
void mark_present(Span<const Key> keys, int64_t low, Span<uint8_t> present, int threads);

// codes[i] = table[keys[i] - low], or -1 for a key outside the table.
template <class Key>
void look_up(Span<const Key> keys, int64_t low, Span<const int32_t> table, Span<int32_t> codes,
             int threads);

// counts[code] += 1 for each code.
void count_codes(Span<const int32_t> codes, Span<int64_t> counts, int threads);

}  // namespace matfac
