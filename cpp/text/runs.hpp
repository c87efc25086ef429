#pragma once

#include "common/views.hpp"

namespace matfac {

// Finds the runs of bytes that can belong to a word in lower-case UTF-8: ASCII letters, digits, the
// underscore, and all that is not ASCII. `documents` cuts `text` up, from 0. The runs are packed
// into `run_text` and cut up by `run_offsets`, and `ends[d]` counts those up to the end of
// document d. Both outputs need room for the worst case.
void find_runs(Span<const int64_t> documents, Span<const uint8_t> text, Span<int64_t> run_offsets,
               Span<uint8_t> run_text, Span<int64_t> ends);

}  // namespace matfac
