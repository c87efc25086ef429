#include "sparse/codes.hpp"

#include <mutex>

#include "common/parallel.hpp"

namespace matfac {
namespace {

constexpr Index kTile = 1 << 18;

// Unsigned, so that one comparison rejects keys on either side of a table.
uint64_t slot_of(int64_t key, int64_t low) {
  return static_cast<uint64_t>(key) - static_cast<uint64_t>(low);
}

// Tallies keys in a private table for each task, and merges the tables one at a time.
template <class Key, class Tally, class Note, class Merge>
void tally(Span<const Key> keys, int64_t low, Span<Tally> result, int threads, Note note,
           Merge merge) {
  std::mutex merging;
  parallel_tiles(keys.size, std::max(kTile, 16 * result.size), threads,
                 [&](Index begin, Index end) {
                   std::vector<Tally> mine(result.size);
                   Tally* const table = mine.data();
                   const uint64_t size = mine.size();
                   for (const Key key : Span<const Key>{keys.data + begin, end - begin}) {
                     require(slot_of(key, low) < size, "an id lies outside its range");
                     note(table[slot_of(key, low)]);
                   }
                   const std::lock_guard lock(merging);
                   std::transform(mine.begin(), mine.end(), result.begin(), result.begin(), merge);
                 });
}

}  // namespace

template <class Key>
void mark_present(Span<const Key> keys, int64_t low, Span<uint8_t> present, int threads) {
  tally(keys, low, present, threads, [](uint8_t& flag) { flag = 1; }, std::bit_or<uint8_t>());
}

template <class Key>
void look_up(Span<const Key> keys, int64_t low, Span<const int32_t> table, Span<int32_t> codes,
             int threads) {
  require(codes.size == keys.size, "keys and codes differ in length");
  parallel_tiles(keys.size, kTile, threads, [=](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const uint64_t slot = slot_of(keys[i], low);
      codes[i] = slot < static_cast<uint64_t>(table.size) ? table[slot] : -1;
    }
  });
}

void count_codes(Span<const int32_t> codes, Span<int64_t> counts, int threads) {
  tally(codes, 0, counts, threads, [](int64_t& count) { ++count; }, std::plus<int64_t>());
}

template void mark_present(Span<const int32_t>, int64_t, Span<uint8_t>, int);
template void mark_present(Span<const int64_t>, int64_t, Span<uint8_t>, int);
template void look_up(Span<const int32_t>, int64_t, Span<const int32_t>, Span<int32_t>, int);
template void look_up(Span<const int64_t>, int64_t, Span<const int32_t>, Span<int32_t>, int);

}  // namespace matfac
