// Non-owning views of arrays. Engines' public headers use these alone, never Eigen types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

namespace matfac {

using Index = std::ptrdiff_t;
using std::int32_t, std::int64_t, std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

// A contiguous vector. An optional argument that was not given is empty.
template <class T>
struct Span {
  T* data = nullptr;
  Index size = 0;

  T& operator[](Index i) const { return data[i]; }
  T* begin() const { return data; }
  T* end() const { return data + size; }
  bool empty() const { return size == 0; }
  operator Span<const T>() const { return {data, size}; }
};

// A row-major matrix whose rows start `stride` elements apart.
template <class T>
struct Dense {
  T* data = nullptr;
  Index rows = 0, cols = 0, stride = 0;

  T* row(Index i) const { return data + i * stride; }
  Dense slice(Index begin, Index end) const { return {row(begin), end - begin, cols, stride}; }
  operator Dense<const T>() const { return {data, rows, cols, stride}; }
};

// Compressed sparse rows: row i holds positions [offsets[i], offsets[i + 1]), columns ascending.
template <class T>
struct Csr {
  Index rows = 0, cols = 0;
  const int64_t* offsets = nullptr;
  const int32_t* columns = nullptr;
  const T* values = nullptr;

  Index nonzeros() const { return offsets[rows]; }
  Index count(Index i) const { return offsets[i + 1] - offsets[i]; }
};

// The arrays of a sparse matrix that a function fills.
template <class T>
struct CsrOutput {
  Index rows = 0, cols = 0;
  int64_t* offsets = nullptr;
  int32_t* columns = nullptr;
  T* values = nullptr;
};

}  // namespace matfac
