// Scanning text eight bytes at a time. The first byte is the lowest of a word.
#pragma once

#include <bit>
#include <cstring>

#include "common/views.hpp"

namespace matfac {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t in_each_byte(uint8_t byte) { return 0x0101010101010101u * byte; }

// The word at `at`, with zeros for the bytes from `end` on.
inline uint64_t word_at(const uint8_t* at, const uint8_t* end) {
  uint64_t word = 0;
  if (end - at >= 8) [[likely]] {
    std::memcpy(&word, at, 8);
  } else {
    for (int i = 0; i < end - at; ++i) word |= uint64_t{at[i]} << 8 * i;
  }
  return word;
}

// Packs eight bytes that are 0 or 1 into eight bits.
constexpr uint64_t gather_bits(uint64_t word) { return word * 0x0102040810204080u >> 56; }

// Sets the top bit of the first byte that is above 9, and of none before it.
constexpr uint64_t flag_above_nine(uint64_t word) {
  return ((word + in_each_byte(0x80 - 10)) | word) & in_each_byte(0x80);
}

// Moves the first `count` bytes (0 to 8) to the top, above zeros.
constexpr uint64_t first_bytes(uint64_t word, int count) {
  const int half = 32 - 4 * count;
  return word << half << half;
}

// The number whose eight decimal digits are the bytes: pairs, then fours, then all are joined.
constexpr uint64_t join_digits(uint64_t digits) {
  digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffu;
  digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffu;
  return (digits * 10000 + (digits >> 32)) & 0xffffffffu;
}

}  // namespace matfac
