// Numbering text ids as they stream past, batch after batch.
#pragma once

#include <string>
#include <vector>

#include "common/views.hpp"

namespace matfac {

// The distinct strings so far, in order of first appearance. A string's code is its position.
class Spellings {
 public:
  // Writes the code of each string of Arrow text, and adds the new ones.
  void number(Span<const int64_t> offsets, Span<const uint8_t> characters, Span<int32_t> codes);

  Index count() const { return keys_.size(); }
  Index bytes() const { return characters_.size(); }
  void copy_to(Span<int64_t> offsets, Span<uint8_t> characters) const;

 private:
  // A string of up to 15 bytes is its own key. A longer one is hashed, and has to be compared.
  struct Key {
    static constexpr Index kLongest = 15;
    uint64_t head, tail;

    static Key of(const uint8_t* at, Index length, const uint8_t* end);
    uint64_t hash() const;
    bool operator==(const Key&) const = default;
  };

  int32_t add(const Key& key, size_t slot, std::string_view spelling);
  size_t first_slot(uint64_t hash) const { return hash & (slots_.size() - 1); }

  // Open addressing. Slots hold only codes, so that a sparse table still fits in the cache.
  std::vector<int32_t> slots_ = std::vector<int32_t>(1 << 10, -1);
  std::vector<Key> keys_;
  std::vector<int64_t> offsets_{0};
  std::string characters_;
};

}  // namespace matfac
