#include "files/spellings.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "files/words.hpp"

namespace matfac {
namespace {

constexpr Index kGroup = 64;  // keys whose cache misses overlap

uint64_t mix(uint64_t bits) { return std::rotl((bits ^ bits >> 32) * 0x9e3779b97f4a7c15u, 32); }

}  // namespace

inline Spellings::Key Spellings::Key::of(const uint8_t* at, Index length, const uint8_t* end) {
  const auto word = [=](Index done) {
    return first_bytes(word_at(at + done, end), std::min<Index>(length - done, 8));
  };
  if (length <= kLongest) return {word(0), word(std::min<Index>(length, 8)) | length};
  uint64_t rest = 0;
  for (Index done = 8; done < length; done += 8) rest = mix(rest ^ word(done));
  return {word(0), rest << 8 | (kLongest + 1)};
}

inline uint64_t Spellings::Key::hash() const { return mix(mix(head) ^ tail); }

void Spellings::number(Span<const int64_t> offsets, Span<const uint8_t> characters,
                       Span<int32_t> codes) {
  require(offsets.size == codes.size + 1, "there must be one code for each string");
  std::array<Key, kGroup> keys;
  std::array<uint64_t, kGroup> hashes;
  for (Index first = 0; first < codes.size; first += kGroup) {
    const Index size = std::min(kGroup, codes.size - first);
    const int64_t* const starts = offsets.data + first;
    for (Index i = 0; i < size; ++i) {
      require(0 <= starts[i] && starts[i] <= starts[i + 1] && starts[i + 1] <= characters.size,
              "a string lies outside the text");
      keys[i] = Key::of(characters.data + starts[i], starts[i + 1] - starts[i], characters.end());
      __builtin_prefetch(&slots_[first_slot(hashes[i] = keys[i].hash())]);
    }
    for (Index i = 0; i < size; ++i) {
      __builtin_prefetch(keys_.data() + std::max(slots_[first_slot(hashes[i])], 0));
    }
    for (Index i = 0; i < size; ++i) {
      const std::string_view spelling(reinterpret_cast<const char*>(characters.data) + starts[i],
                                      starts[i + 1] - starts[i]);
      const auto is_spelled = [&](int32_t code) {
        return spelling.size() <= Key::kLongest ||
               !characters_.compare(offsets_[code], offsets_[code + 1] - offsets_[code], spelling);
      };
      size_t slot = first_slot(hashes[i]);
      int32_t code;
      while ((code = slots_[slot]) >= 0 && !(keys_[code] == keys[i] && is_spelled(code))) {
        slot = first_slot(slot + 1);
      }
      codes[first + i] = code >= 0 ? code : add(keys[i], slot, spelling);
    }
  }
}

int32_t Spellings::add(const Key& key, size_t slot, std::string_view spelling) {
  require(count() < std::numeric_limits<int32_t>::max(), "there are too many distinct ids");
  const auto code = static_cast<int32_t>(count());
  offsets_.push_back((characters_ += spelling).size());
  keys_.push_back(key);
  slots_[slot] = code;
  if (6 * keys_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), -1);
    for (int32_t each = 0; each <= code; ++each) {
      for (slot = first_slot(keys_[each].hash()); slots_[slot] >= 0;) slot = first_slot(slot + 1);
      slots_[slot] = each;
    }
  }
  return code;
}

void Spellings::copy_to(Span<int64_t> offsets, Span<uint8_t> characters) const {
  require(offsets.size == count() + 1 && characters.size == bytes(), "the outputs do not fit");
  std::copy(offsets_.begin(), offsets_.end(), offsets.begin());
  std::copy(characters_.begin(), characters_.end(), characters.begin());
}

}  // namespace matfac
