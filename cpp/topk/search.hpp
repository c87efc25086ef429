// Exact top-n lists.
#pragma once

#include "topk/catalog.hpp"

namespace matfac {

// Query j is row rows[j] of `users` and of `seen`, and row j of the other members. All from `seen`
// on may be empty. Lists of items need no order and may repeat.
struct Request {
  Side users;
  Span<const int32_t> rows;
  double offset;
  Csr<float> seen;
  Csr<float> blocked;
  Span<const int32_t> blocked_for_all;
  Csr<float> allowed;              // the only candidates, members or not, of the queries that ...
  Span<const bool> is_restricted;  // ... are marked here
  Dense<const float> extra;        // added to the score, by item

  void check(const Catalog& catalog) const;

  // Calls body(item) for each item that query j must not list.
  template <class Body>
  void for_each_excluded(Index j, Body&& body) const {
    for (const int32_t item : columns_of(seen, rows[j])) body(item);
    for (const int32_t item : columns_of(blocked, j)) body(item);
    for (const int32_t item : blocked_for_all) body(item);
  }

  static Span<const int32_t> columns_of(const Csr<float>& lists, Index row) {
    if (!lists.offsets) return {};
    return {lists.columns + lists.offsets[row], lists.count(row)};
  }
};

// Fills each query's row with its best items, in the order of Shortlist, and then with -1.
void search(const Catalog& catalog, const Request& request, Dense<int32_t> items,
            Dense<double> scores, int threads);

}  // namespace matfac
