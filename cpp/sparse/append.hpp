// Adding a batch of events to stored ones. Both are sorted by user, then item, in the same codes.
#pragma once

#include "common/views.hpp"

namespace matfac {

// Sets `is_stored` for each new event that has a stored twin: the same pair, time and value. A
// stored event is the twin of one new event at most.
void mark_stored_events(Csr<float> stored, Span<const double> stored_times, Csr<float> added,
                        Span<const double> added_times, Span<uint8_t> is_stored, int threads);

// Interleaves the two, so that a pair's stored events come before its new ones. Returns whether
// any new event repeats a pair.
bool append_events(Csr<float> stored, Span<const double> stored_times, Csr<float> added,
                   Span<const double> added_times, CsrOutput<float> all, Span<double> times,
                   int threads);

// The position of each (row, column) among the entries of `matrix`, or -1.
void find_cells(Csr<float> matrix, Span<const int32_t> rows, Span<const int32_t> columns,
                Span<int64_t> positions, int threads);

}  // namespace matfac
