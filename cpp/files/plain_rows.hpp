// The fast path for delimited text: find where every field ends, then convert whole
// columns, in which no row has to wait for the one before it.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Lists the places of the separators and control characters, and returns the number of rows; or
// -1 unless each row has `width` of them: separators, and then "\n" or "\r\n".
// `ends` needs room for every byte of the text, and kSpareEnds more.
constexpr Index kSpareEnds = 64;
Index find_field_ends(Span<const uint8_t> text, uint8_t separator, Index width, bool has_returns,
                      Span<int32_t> ends);

// Copies the text to `bare` without the quotes around whole fields, moves `ends` to match, and
// returns the new size; or -1 if there is any other quote. `bare` needs as much room as the text.
Index remove_quotes(Span<const uint8_t> text, Span<int32_t> ends, Span<uint8_t> bare);

// Below, `ends` has one row for each row of the text, and false means that some field is not plain.

// Up to 8 digits, or up to 18, without a leading zero.
bool read_numbers(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
                  Span<int32_t> numbers);
bool read_numbers(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
                  Span<int64_t> numbers);

// Up to 8 digits and a point that a float holds exactly, or up to 15 with a minus as well.
bool read_numbers(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
                  Span<float> numbers);
bool read_numbers(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
                  Span<double> numbers);

// Anything that neither is empty nor starts with a blank, as Arrow's offsets and characters.
bool read_text(Span<const uint8_t> text, Dense<const int32_t> ends, Index column,
               Span<int64_t> offsets, Span<uint8_t> characters);

}  // namespace matfac
