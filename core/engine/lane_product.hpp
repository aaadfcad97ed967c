#pragma once

#include <cstddef>

#include "core/engine/loops.hpp"

// Products of matrices that are read in place, with `lanes` as the entries of one or both. A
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

/// One tile of `multiply`, unrolled so that its sums stay in registers.
template <std::size_t Rows, std::size_t Columns>
void multiply_tile(std::size_t row, std::size_t column, extent inner, auto left, auto right,
                   auto store) {
  lanes sums[Rows][Columns] = {};
  for (auto i = inner.offset; i < inner.end(); ++i) {
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r)
#pragma GCC unroll 8
      for (std::size_t c = 0; c < Columns; ++c)
        sums[r][c] += *left(row + r, i) * *right(i, column + c);
  }
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r)
#pragma GCC unroll 8
    for (std::size_t c = 0; c < Columns; ++c) store(row + r, column + c, sums[r][c]);
}

template <std::size_t Rows>
void multiply_rows(std::size_t row, extent columns, extent inner, auto... access) {
  auto column = columns.offset;
  for (; column + 2 <= columns.end(); column += 2)
    multiply_tile<Rows, 2>(row, column, inner, access...);
  if (column < columns.end()) multiply_tile<Rows, 1>(row, column, inner, access...);
}

/// Calls `store(row, column, sum)` with each sum over `i` of `*left(row, i) * *right(i, column)`.
/// Six rows by two columns, with their operands, fill AVX2's sixteen registers.
COVEY_WIDE_VECTORS void multiply(std::size_t rows, extent columns, extent inner, auto left,
                                 auto right, auto store) {
  std::size_t row = 0;
  for (; row + 6 <= rows; row += 6) multiply_rows<6>(row, columns, inner, left, right, store);
  for (; row + 4 <= rows; row += 4) multiply_rows<4>(row, columns, inner, left, right, store);
  for (; row + 2 <= rows; row += 2) multiply_rows<2>(row, columns, inner, left, right, store);
  for (; row < rows; ++row) multiply_rows<1>(row, columns, inner, left, right, store);
}

}  // namespace covey::engine
