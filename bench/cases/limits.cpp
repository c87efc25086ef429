// The machine's limits: loops that do nothing but multiply, or nothing but touch rows of 64 floats.
#include <cstdint>

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
constexpr int kPackets = 64 / kLanes;
using Packet = float __attribute__((vector_size(4 * kLanes)));

// Twelve independent chains keep every multiplier busy. Returns the number of multiply-adds.
extern "C" int64_t multiply_add(int64_t rounds, Packet* numbers) {
  constexpr int kChains = 12;
  Packet sums[kChains];
  for (int k = 0; k < kChains; ++k) sums[k] = numbers[k];
  const Packet factor = numbers[kChains], term = numbers[kChains + 1];
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (int k = 0; k < kChains; ++k) sums[k] = sums[k] * factor + term;
  }
  for (int k = 0; k < kChains; ++k) numbers[k] = sums[k];
  return rounds * kChains * kLanes;
}

// Reads the rows that each list names, `visits` times over before going on to the next list.
extern "C" void read_rows(int64_t lists, const int64_t* offsets, const int32_t* names,
                          int64_t visits, Packet* rows) {
  Packet sums[kPackets] = {};
  for (int64_t list = 0; list < lists; ++list) {
    for (int64_t visit = 0; visit < visits; ++visit) {
      for (int64_t e = offsets[list]; e < offsets[list + 1]; ++e) {
        for (int k = 0; k < kPackets; ++k) sums[k] += rows[names[e] * kPackets + k];
      }
    }
  }
  for (int k = 0; k < kPackets; ++k) rows[k] = sums[k];
}

extern "C" void update_rows(int64_t count, const int32_t* names, Packet* rows) {
  for (int64_t e = 0; e < count; ++e) {
    for (int k = 0; k < kPackets; ++k) rows[names[e] * kPackets + k] += 1;
  }
}
