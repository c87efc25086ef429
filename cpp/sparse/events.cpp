#include "sparse/events.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <memory>

#include "sparse/counting_sort.hpp"

namespace matfac {
namespace {

constexpr Index kChunk = 1 << 20;       // events in one task of a linear scan
constexpr Index kBucketSize = 1 << 15;  // events whose sort stays in the L2 cache
constexpr Index kMaxBuckets = 1024;     // streams that a scatter can write at full speed
constexpr int kMaxDigitBits = 15;

// Finishes the sort inside a bucket of consecutive users, in place: radix passes over the item,
// then one over the user.
class BucketSorter {
 public:
  BucketSorter(CsrOutput<float> sorted, Span<double> times, const uint16_t* local_users)
      : sorted_(sorted), times_(times), local_users_(local_users) {}

  // Returns the number of repeats among positions [begin, end), which belong to `n_users` users.
  Index sort(int64_t begin, int64_t end, Index first_user, Index n_users) {
    require(end - begin <= UINT32_MAX, "one user has more than 4 billion events");
    const auto size = static_cast<uint32_t>(end - begin);
    int32_t* const items = sorted_.columns + begin;
    float* const values = sorted_.values + begin;
    const uint16_t* const users = local_users_ + begin;
    sort_by_item(items, size);
    old_values_.assign(values, values + size);
    double* const times = times_.empty() ? nullptr : times_.data + begin;
    if (times) old_times_.assign(times, times + size);

    start_cursors(n_users, size, [&](uint32_t at) { return users[at]; });
    int64_t* const offsets = sorted_.offsets + first_user;
    for (Index user = 0; user < n_users; ++user) offsets[user] = begin + cursors_[user];
    for (const auto [item, from] : Span<const Keyed>{keyed_.data(), size}) {
      const uint32_t to = cursors_[users[from]]++;
      items[to] = static_cast<int32_t>(item);
      values[to] = old_values_[from];
      if (times) times[to] = old_times_[from];
    }
    Index repeats = 0;
    for (Index user = 0; user < n_users; ++user) {
      const Index stop = cursors_[user];
      for (Index at = offsets[user] - begin + 1; at < stop; ++at) {
        repeats += items[at] == items[at - 1];
      }
    }
    return repeats;
  }

 private:
  struct Keyed {
    uint32_t item, position;
  };

  template <class Digit>
  void start_cursors(Index n_digits, uint32_t size, Digit digit) {
    cursors_.assign(n_digits, 0);
    for (uint32_t at = 0; at < size; ++at) ++cursors_[digit(at)];
    std::exclusive_scan(cursors_.begin(), cursors_.end(), cursors_.begin(), 0u);
  }

  void sort_by_item(const int32_t* items, uint32_t size) {
    const int item_bits = std::bit_width(static_cast<uint32_t>(sorted_.cols));
    const int widest = std::clamp<int>(std::bit_width(size), 8, kMaxDigitBits);
    const int bits = static_cast<int>(ceil_div(item_bits, ceil_div(item_bits, widest)));
    const uint32_t mask = (1u << bits) - 1;
    const auto pass = [&](int shift, auto element) {
      const auto digit = [=](uint32_t at) { return (element(at).item >> shift) & mask; };
      start_cursors(Index{1} << bits, size, digit);
      if (spare_.size() < size) spare_.resize(size);
      for (uint32_t at = 0; at < size; ++at) spare_[cursors_[digit(at)]++] = element(at);
      keyed_.swap(spare_);
    };
    pass(0, [=](uint32_t at) { return Keyed{static_cast<uint32_t>(items[at]), at}; });
    for (int shift = bits; shift < item_bits; shift += bits) {
      pass(shift, [source = keyed_.data()](uint32_t at) { return source[at]; });
    }
  }

  CsrOutput<float> sorted_;
  Span<double> times_;
  const uint16_t* local_users_;
  std::vector<Keyed> keyed_, spare_;
  std::vector<uint32_t> cursors_;
  std::vector<float> old_values_;
  std::vector<double> old_times_;
};

// Says whether the pairs are in range and strictly ascending, as the cells of a sparse matrix are.
bool is_in_order(Span<const int32_t> users, Span<const int32_t> items, CsrOutput<float> shape,
                 int threads) {
  std::atomic<bool> holds = users[0] >= 0 && users[users.size - 1] < shape.rows &&
                            static_cast<uint32_t>(items[0]) < shape.cols;
  parallel_tiles(users.size - 1, kBucketSize, threads, [&](Index begin, Index end) {
    if (!holds) return;
    const auto n_items = static_cast<uint32_t>(shape.cols);
    int faults = 0;
    for (Index at = begin + 1; at <= end; ++at) {
      faults |= (users[at] < users[at - 1] + (items[at] <= items[at - 1] ? int64_t{1} : 0)) |
                (static_cast<uint32_t>(items[at]) >= n_items);
    }
    if (faults) holds = false;
  });
  return holds;
}

void copy_in_order(Span<const int32_t> users, Span<const int32_t> items, Span<const float> values,
                   Span<const double> times, CsrOutput<float> sorted, Span<double> sorted_times,
                   int threads) {
  parallel_tiles(users.size, kChunk, threads, [&](Index begin, Index end) {
    std::copy(items.data + begin, items.data + end, sorted.columns + begin);
    if (values.empty()) std::fill(sorted.values + begin, sorted.values + end, 1.0f);
    if (!values.empty()) std::copy(values.data + begin, values.data + end, sorted.values + begin);
    if (!times.empty()) std::copy(times.data + begin, times.data + end, sorted_times.data + begin);
    Index user = begin ? users[begin - 1] + 1 : 0;
    for (Index at = begin; at < end; ++at) {
      while (user <= users[at]) sorted.offsets[user++] = at;
    }
  });
  std::fill(sorted.offsets + users[users.size - 1] + 1, sorted.offsets + sorted.rows + 1,
            users.size);
}

// Calls keep(latest event, merged value) for each pair of a row that survives merging.
template <class Keep>
void for_each_pair(Csr<float> events, Span<const double> times, bool add_up, Index row, Keep keep) {
  for (int64_t at = events.offsets[row], end = events.offsets[row + 1]; at < end;) {
    int64_t latest = at;
    double sum = 0, magnitude = 0;
    for (const int32_t item = events.columns[at]; at < end && events.columns[at] == item; ++at) {
      sum += events.values[at];
      magnitude += std::abs(events.values[at]);
      if (times.empty() || times[at] >= times[latest]) latest = at;
    }
    if (!add_up) {
      keep(latest, events.values[latest]);
    } else if (sum > 0x1p-24 * magnitude) {  // a sum within float32 rounding of zero is zero
      keep(latest, static_cast<float>(sum));
    }
  }
}

template <class Body>
void for_each_row(Csr<float> matrix, int threads, Body body) {
  const auto cuts = balanced_cuts(matrix.offsets, matrix.rows, kChunk / 4);
  parallel_for(cuts.size() - 1, threads, [&](Index task) {
    for (Index row = cuts[task]; row < cuts[task + 1]; ++row) body(row);
  });
}

}  // namespace

Index sort_events(Span<const int32_t> users, Span<const int32_t> items, Span<const float> values,
                  Span<const double> times, CsrOutput<float> sorted, Span<double> sorted_times,
                  int threads) {
  const Index size = users.size;
  if (size == 0) return 0;
  if (is_in_order(users, items, sorted, threads)) {
    copy_in_order(users, items, values, times, sorted, sorted_times, threads);
    return 0;
  }
  // A bucket holds 2^shift users, whose number within it must fit 16 bits.
  const Index wanted = std::clamp<Index>(size / kBucketSize, 1, kMaxBuckets);
  const int shift = std::min<int>(std::bit_width(static_cast<uint64_t>(sorted.rows / wanted)), 16);
  const Index buckets = ceil_div(sorted.rows, Index{1} << shift);
  const Index chunk_size = std::min(kChunk, std::max(ceil_div(size, threads), kBucketSize));
  const auto local_users = std::make_unique_for_overwrite<uint16_t[]>(size);
  std::vector<int64_t> starts(buckets + 1);

  const auto chunk_end = [=](Index chunk) { return std::min(size, (chunk + 1) * chunk_size); };
  const auto count = [=](Index chunk, int64_t* sizes) {
    for (Index at = chunk * chunk_size, end = chunk_end(chunk); at < end; ++at) {
      require(static_cast<uint32_t>(users[at]) < sorted.rows &&
                  static_cast<uint32_t>(items[at]) < sorted.cols,
              "the id arrays changed after Interactions was built on them");
      ++sizes[users[at] >> shift];
    }
  };
  const auto place = [=, local = local_users.get()](Index chunk, int64_t* cursors) {
    for (Index at = chunk * chunk_size, end = chunk_end(chunk); at < end; ++at) {
      const int64_t to = cursors[users[at] >> shift]++;
      local[to] = static_cast<uint16_t>(users[at] & ((1 << shift) - 1));
      sorted.columns[to] = items[at];
      sorted.values[to] = values.empty() ? 1.0f : values[at];
      if (!times.empty()) sorted_times[to] = times[at];
    }
  };
  counting_sort(ceil_div(size, chunk_size), buckets, starts.data(), threads, count, place);

  std::vector<Index> repeats(buckets);
  parallel_for(
      buckets, threads, [&] { return BucketSorter(sorted, sorted_times, local_users.get()); },
      [&](Index bucket, BucketSorter& sorter) {
        const Index first = bucket << shift;
        const Index n_users = std::min(Index{1} << shift, sorted.rows - first);
        repeats[bucket] = sorter.sort(starts[bucket], starts[bucket + 1], first, n_users);
      });
  sorted.offsets[sorted.rows] = size;
  return std::accumulate(repeats.begin(), repeats.end(), Index{0});
}

void count_pairs(Csr<float> events, bool add_up, Span<int64_t> offsets, int threads) {
  for_each_row(events, threads, [&](Index row) {
    int64_t count = 0;
    for_each_pair(events, {}, add_up, row, [&](int64_t, float) { ++count; });
    offsets[row + 1] = count;
  });
  offsets[0] = 0;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
}

void merge_pairs(Csr<float> events, Span<const double> times, bool add_up, CsrOutput<float> pairs,
                 Span<double> pair_times, int threads) {
  for_each_row(events, threads, [&](Index row) {
    int64_t to = pairs.offsets[row];
    for_each_pair(events, times, add_up, row, [&](int64_t latest, float value) {
      pairs.columns[to] = events.columns[latest];
      pairs.values[to] = value;
      if (!times.empty()) pair_times[to] = times[latest];
      ++to;
    });
  });
}

}  // namespace matfac
