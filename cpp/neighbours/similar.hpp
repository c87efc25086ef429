// Each row's most similar rows in a sparse matrix, without forming the similarity matrix.
#pragma once

#include "common/views.hpp"

namespace matfac {

// For each row a of `queries`, finds the columns b of `candidates` with the largest positive
//   similarity = a·b * n / (n + shrinkage),   n = the number of entries that a and b share,
// other than column `excluded[a]`. Row a of `neighbours` gets them in ascending order, then -1s.
void most_similar(Csr<float> queries, Csr<float> candidates, Span<const int32_t> excluded,
                  float shrinkage, Dense<int32_t> neighbours, Dense<float> similarities,
                  int threads);

}  // namespace matfac
