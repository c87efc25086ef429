#pragma once

#include <vector>

#include "common/views.hpp"

namespace matfac {

// Zeros that start on a cache line. Eigen's order of summation depends on that alignment.
template <class T>
class Buffer {
 public:
  explicit Buffer(Index size) : storage_(size + 128 / sizeof(T)) {}

  T* data() {
    return storage_.data() + -reinterpret_cast<uintptr_t>(storage_.data()) % 64 / sizeof(T);
  }

 private:
  std::vector<T> storage_;
};

}  // namespace matfac
