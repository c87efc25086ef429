#include "files/plain_rows.hpp"

#include <algorithm>
#include <array>

#include "files/words.hpp"

namespace matfac {
namespace {

constexpr int kExactDigits = 15;  // a double holds them, so one division rounds correctly
constexpr auto kPowersOfTen = [] {
  std::array<int64_t, kExactDigits + 1> powers{1};
  for (int i = 1; i <= kExactDigits; ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// Bit i tells whether byte i of 64 ends a field.
uint64_t ends_among(const uint8_t* bytes, uint8_t separator) {
  std::array<uint8_t, 64> is_end;
  for (int i = 0; i < 64; ++i) is_end[i] = (bytes[i] == separator) | (bytes[i] < ' ');
  uint64_t bits = 0;
#pragma GCC unroll 8
  for (int i = 0; i < 64; i += 8) bits |= gather_bits(word_at(&is_end[i], is_end.data() + 64)) << i;
  return bits;
}

// Reads the digits in [at, last) after those in `number`.
inline bool append_digits(const uint8_t* at, const uint8_t* last, const uint8_t* end,
                          uint64_t& number) {
  for (; at < last; at += 8) {
    const int count = std::min<Index>(last - at, 8);
    const uint64_t digits = first_bytes(word_at(at, end) ^ in_each_byte('0'), count);
    if (flag_above_nine(digits)) return false;
    number = number * kPowersOfTen[count] + join_digits(digits);
  }
  return true;
}

// `room` bytes may be read from `from` and written to `to`, of which only `length` matter.
inline void copy_field(const uint8_t* from, Index length, Index room, uint8_t* to) {
  if (length <= 16 && room >= 16) {
    std::memcpy(to, from, 16);  // a fixed length needs no call
  } else {
    std::memcpy(to, from, length);
  }
}

// The fields of one column.
struct Fields {
  Span<const uint8_t> text;
  Dense<const int32_t> ends;
  Index column;

  // Calls read(row, first, last) on rows [begin, end) for as long as it returns true.
  template <class Read>
  bool all(Index begin, Index end, Read read) const {
    const Fields fields = *this;  // a copy that no store can alias
    for (Index row = begin; row < end; ++row) {
      const Index at = row * fields.ends.cols + fields.column;
      const uint32_t first = at ? fields.ends.data[at - 1] + 1u : 0, last = fields.ends.data[at];
      if (first >= last || last >= fields.text.size) return false;
      if (!read(row, fields.text.data + first, fields.text.data + last)) return false;
    }
    return true;
  }
};

Fields fields_of(Span<const uint8_t> text, Dense<const int32_t> ends, Index column, Index room) {
  require(column >= 0 && column < ends.cols && ends.stride == ends.cols && room >= ends.rows,
          "the column or its output does not fit the rows");
  return {text, ends, column};
}

// Converts fields of at most eight bytes, first gathering them so that the arithmetic vectorises.
// convert(digits, number) gets the bytes minus '0' at the top of a word, and returns 0 if sound.
template <bool kMayStartWithZero, class Number, class Convert>
bool read_short(const Fields& fields, Number* numbers, Convert convert) {
  constexpr Index kGroup = 256;
  std::array<uint64_t, kGroup> words;
  for (Index begin = 0; begin < fields.ends.rows; begin += kGroup) {
    const Index size = std::min(kGroup, fields.ends.rows - begin);
    const auto gather = [&words, begin, end = fields.text.end()](Index row, auto at, auto last) {
      const uint64_t word = word_at(at, end) ^ in_each_byte('0');
      words[row - begin] = word << (8 * (at - last) & 63);
      return last - at <= (kMayStartWithZero || (word & 0xff) ? 8 : 1);
    };
    if (!fields.all(begin, begin + size, gather)) return false;
    uint64_t faults = 0;
    for (Index i = 0; i < size; ++i) faults |= convert(words[i], numbers[begin + i]);
    if (faults) return false;
  }
  return true;
}

}  // namespace

Index find_field_ends(Span<const uint8_t> text, uint8_t separator, Index width, bool has_returns,
                      Span<int32_t> ends) {
  require(width > has_returns && ends.size >= text.size + kSpareEnds,
          "there is no room for the ends");
  if (text.empty() || text[text.size - 1] != '\n' || text.size >> 30) return -1;
  Index count = 0, n_separators = 0;
  std::array<uint8_t, 64> tail;
  for (Index start = 0; start < text.size; start += 64) {
    const uint8_t* bytes = text.data + start;
    if (text.size - start < 64) {
      tail.fill(0xff);
      std::copy(bytes, text.end(), tail.data());
      bytes = tail.data();
    }
    uint8_t in_chunk = 0;
    for (int i = 0; i < 64; ++i) in_chunk += bytes[i] == separator;
    n_separators += in_chunk;
    uint64_t bits = ends_among(bytes, separator);
    int32_t* next = ends.data + count;
    count += std::popcount(bits);
    do {  // sixteen at a time, whatever their number, which keeps the branch predictable
      for (int i = 0; i < 16; ++i, bits &= bits - 1) *next++ = start + std::countr_zero(bits);
    } while (bits);
  }
  if (count % width) return -1;
  // With one line feed last in each row, counting shows that all other ends are separators.
  const Index rows = count / width;
  bool is_plain = n_separators == rows * (width - 1 - has_returns);
  for (Index i = width - 1; i < count; i += width) is_plain &= text[ends[i]] == '\n';
  for (Index i = width - 1; has_returns && i < count; i += width) {
    is_plain &= ends[i] == ends[i - 1] + 1 && text[ends[i - 1]] == '\r';
  }
  return is_plain ? rows : -1;
}

Index remove_quotes(Span<const uint8_t> text, Span<int32_t> ends, Span<uint8_t> bare) {
  require(bare.size >= text.size, "there is no room for the text");
  Index first = 0, size = 0;
  for (int32_t& end : ends) {
    const Index last = end;
    if (last < first || last >= text.size) return -1;
    const bool is_quoted = last - first >= 2 && text[first] == '"' && text[last - 1] == '"';
    const Index from = first + is_quoted, length = last - from - is_quoted;
    copy_field(text.data + from, length, text.size - from, bare.data + size);
    end = static_cast<int32_t>(size += length);
    bare[size++] = text[last];
    first = last + 1;
  }
  return std::memchr(bare.data, '"', size) ? -1 : size;
}

bool read_numbers(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
                  Span<int32_t> numbers) {
  return read_short<false>(fields_of(text, ends, column, numbers.size), numbers.data,
                           [](uint64_t digits, int32_t& number) {
                             number = join_digits(digits);
                             return flag_above_nine(digits);
                           });
}

bool read_numbers(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
                  Span<int64_t> numbers) {
  const auto read = [=](Index row, auto at, auto last) {
    uint64_t number = 0;
    if (!append_digits(at, last, text.end(), number)) return false;
    numbers[row] = static_cast<int64_t>(number);
    return last - at <= (*at == '0' ? 1 : 18);
  };
  return fields_of(text, ends, column, numbers.size).all(0, ends.rows, read);
}

bool read_numbers(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
                  Span<float> numbers) {
  const auto convert = [](uint64_t bytes, float& number) {
    const uint64_t flags = flag_above_nine(bytes), point = (flags & -flags) >> 7;
    // The digits before the point move up into its place. With no point, `before` is empty.
    const uint64_t before = point - (point != 0), mark = point * 0xff;
    const uint64_t digits = (bytes & before) << 8 | (bytes & ~(before | mark));
    // As a digit 1, the point spells the power of ten to divide by.
    const int32_t power = join_digits(point), whole = join_digits(digits);
    const double exact = whole / static_cast<double>(std::max(power, 1));
    number = static_cast<float>(exact);
    const uint64_t is_no_point = (bytes & mark) ^ point * ('.' ^ '0');
    return is_no_point | point >> 56 | flag_above_nine(digits) | (number != exact);
  };
  return read_short<true>(fields_of(text, ends, column, numbers.size), numbers.data, convert);
}

bool read_numbers(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
                  Span<double> numbers) {
  const auto read = [=](Index row, auto at, auto last) {
    const bool is_negative = *at == '-';
    const uint8_t* const point = std::find(at += is_negative, last, '.');
    const Index fraction = std::max<Index>(last - point - 1, 0), count = point - at + fraction;
    uint64_t number = 0;
    if (count == 0 || count > kExactDigits || !append_digits(at, point, text.end(), number) ||
        !append_digits(point + 1, last, text.end(), number)) {
      return false;
    }
    numbers[row] = (is_negative ? -1.0 : 1.0) * number / kPowersOfTen[fraction];
    return true;
  };
  return fields_of(text, ends, column, numbers.size).all(0, ends.rows, read);
}

bool read_text(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
               Span<int64_t> offsets, Span<uint8_t> characters) {
  require(!offsets.empty(), "there must be room for the first offset");
  Index size = offsets[0] = 0;
  const auto read = [=](Index row, auto at, auto last) mutable {
    const Index length = last - at;
    if (*at == ' ' || size + length > characters.size) return false;
    const Index room = std::min<Index>(text.end() - at, characters.size - size);
    copy_field(at, length, room, characters.data + size);
    offsets[row + 1] = size += length;
    return true;
  };
  return fields_of(text, ends, column, offsets.size - 1).all(0, ends.rows, read);
}

}  // namespace matfac
