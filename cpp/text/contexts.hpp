// How often terms occur near each other.
#pragma once

#include <vector>

#include "common/views.hpp"

namespace matfac {

// `tokens` holds the term of each word in reading order, and `n_terms` after each document. Two
// words of a document that are d <= window apart count as (window - d + 1) / window.
class Contexts {
 public:
  Contexts(Span<const int32_t> tokens, Index n_terms, Index window, int threads);

  Index nonzeros() const;

  // Writes the symmetric counts, with each row's columns in no particular order.
  void copy_to(CsrOutput<float> counts) const;

 private:
  struct Rows {
    std::vector<int32_t> sizes, columns;
    std::vector<float> values;
  };

  Index n_terms_;
  std::vector<Rows> parts_;
};

}  // namespace matfac
