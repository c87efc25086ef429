#include "products/deferred.hpp"

#include "products/kernels.hpp"

namespace matfac {

template <class T>
Dense<const T> Deferred<T>::part(Index begin, Index end, T* scratch) const {
  if (!right.data) {
    return dense.rows == 1 ? Dense<const T>{dense.data, end - begin, dense.cols, 0}
                           : dense.slice(begin, end);
  }
  const Dense<T> result{scratch, end - begin, right.cols, right.cols};
  if (sparse.offsets) {
    multiply_sparse_block(sparse, begin, right, result);
  } else {
    multiply_block<T>(dense.slice(begin, end), right, result);
  }
  return result;
}

template <class T>
std::vector<Index> Deferred<T>::cuts(Index rows, Index most) const {
  const Index most_entries = (1 << 23) / (right.cols + 16);
  std::vector<Index> cuts{0};
  for (Index begin = 0; begin < rows; begin = cuts.back()) {
    Index size = std::min(most, rows - begin);
    while (sparse.offsets && size > 1 &&
           sparse.offsets[begin + size] - sparse.offsets[begin] > most_entries) {
      size /= 2;
    }
    cuts.push_back(begin + size);
  }
  return cuts;
}

template struct Deferred<float>;
template struct Deferred<double>;

}  // namespace matfac
