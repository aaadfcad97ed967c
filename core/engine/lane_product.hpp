#pragma once

#include <cstddef>

#include "core/engine/loops.hpp"

// Products of matrices that are read in place, with vectors as the entries of one or both. A
// matrix is a function from a row and a column to an address. A source that includes this must be
// compiled with contraction on.

namespace covey::engine {

template <class T>
struct row_major {
  T* data;
  std::size_t columns;

  T* operator()(std::size_t row, std::size_t column) const { return data + row * columns + column; }
};

auto transposed(auto matrix) {
  return [=](std::size_t row, std::size_t column) { return matrix(column, row); };
}

/// One tile of `multiply`, unrolled so that its sums stay in registers. They are stored two columns
/// at a time, so that a `store` that adds some of them together rounds alike for any `Columns`.
template <std::size_t Rows, std::size_t Columns>
void multiply_tile(std::size_t row, std::size_t column, extent inner, auto left, auto right,
                   auto store) {
  decltype(*left(0, 0) * *right(0, 0)) sums[Rows][Columns] = {};
  for (auto i = inner.offset; i < inner.end(); ++i) {
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r)
#pragma GCC unroll 8
      for (std::size_t c = 0; c < Columns; ++c)
        sums[r][c] += *left(row + r, i) * *right(i, column + c);
  }
#pragma GCC unroll 8
  for (std::size_t pair = 0; pair < Columns; pair += 2)
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      store(row + r, column + pair, sums[r][pair]);
      if constexpr (Columns > 1) store(row + r, column + pair + 1, sums[r][pair + 1]);
    }
}

template <std::size_t Rows, std::size_t Columns>
void multiply_rows(std::size_t row, extent columns, extent inner, auto... access) {
  auto column = columns.offset;
  for (; column + Columns <= columns.end(); column += Columns)
    multiply_tile<Rows, Columns>(row, column, inner, access...);
  if constexpr (Columns > 1)
    multiply_rows<Rows, Columns / 2>(row, {column, columns.end() - column}, inner, access...);
}

template <std::size_t Columns>
void multiply_in_tiles(std::size_t rows, extent columns, extent inner, auto... access) {
  std::size_t row = 0;
  for (; row + 6 <= rows; row += 6) multiply_rows<6, Columns>(row, columns, inner, access...);
  for (; row + 4 <= rows; row += 4) multiply_rows<4, Columns>(row, columns, inner, access...);
  for (; row + 2 <= rows; row += 2) multiply_rows<2, Columns>(row, columns, inner, access...);
  for (; row < rows; ++row) multiply_rows<1, Columns>(row, columns, inner, access...);
}

/// Calls `store(row, column, sum)` with each sum over `i` of `*left(row, i) * *right(i, column)`.
/// Six rows by two columns, with their operands, fill AVX2's sixteen registers.
COVEY_WIDE_VECTORS void multiply(std::size_t rows, extent columns, extent inner, auto left,
                                 auto right, auto store) {
  multiply_in_tiles<2>(rows, columns, inner, left, right, store);
}

/// The same for `double_lanes`, in AVX-512's 32 registers. Each lane gets the same bits.
COVEY_AVX512 void multiply(std::size_t rows, extent columns, extent inner, auto left, auto right,
                           auto store) requires is_double<decltype(*right(0, 0))> {
  multiply_in_tiles<4>(rows, columns, inner, left, right, store);
}

}  // namespace covey::engine
