#include "text/runs.hpp"

#include <algorithm>
#include <array>

namespace matfac {
namespace {

constexpr auto kInWord = [] {
  std::array<uint8_t, 256> table{};
  for (int c = 0; c < 256; ++c)
    table[c] = c >= 128 || c == '_' || ('0' <= c && c <= '9') || ('a' <= c && c <= 'z');
  return table;
}();

}  // namespace

// Every byte is written, and only one that counts moves the cursor, so no branch is mispredicted.
void find_runs(Span<const int64_t> documents, Span<const uint8_t> text, Span<int64_t> run_offsets,
               Span<uint8_t> run_text, Span<int64_t> ends) {
  require(documents.size == ends.size + 1 && documents[0] == 0 &&
              documents[ends.size] == text.size &&
              std::is_sorted(documents.begin(), documents.end()) && run_text.size >= text.size &&
              run_offsets.size >= (text.size + ends.size) / 2 + 2,
          "the documents and the room for their words disagree");
  Index length = 0, count = 0;
  run_offsets[0] = 0;
  for (Index d = 0; d < ends.size; ++d) {
    Index was_in_word = 0;
    for (Index at = documents[d], end = documents[d + 1]; at < end; ++at) {
      const Index is_in_word = kInWord[text[at]];
      run_text[length] = text[at];
      run_offsets[count + 1] = length += is_in_word;
      count += was_in_word & ~is_in_word;
      was_in_word = is_in_word;
    }
    ends[d] = count += was_in_word;
  }
}

}  // namespace matfac
