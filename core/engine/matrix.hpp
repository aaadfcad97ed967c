#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <algorithm>
#include <cstddef>

namespace covey::engine {

/// A row-major matrix, or the transpose of one.
struct matrix {
  float* data;
  std::size_t rows, columns;
  bool flipped = false;

  std::size_t stride() const { return flipped ? rows : columns; }
  float* row(std::size_t index) const { return data + index * columns; }
};

inline matrix transposed(matrix m) { return {m.data, m.columns, m.rows, !m.flipped}; }

/// c = a b + keep c
inline void multiply(matrix a, matrix b, matrix c, float keep = 0) {
  if (c.flipped) return multiply(transposed(b), transposed(a), transposed(c), keep);
  const auto dim = [](std::size_t size) { return static_cast<dnnl::memory::dim>(size); };
  dnnl::error::wrap_c_api(dnnl_sgemm(a.flipped ? 'T' : 'N', b.flipped ? 'T' : 'N', dim(c.rows),
                                     dim(c.columns), dim(a.columns), 1, a.data, dim(a.stride()),
                                     b.data, dim(b.stride()), keep, c.data, dim(c.stride())),
                          "oneDNN could not multiply matrices");
}

inline void sum_rows(matrix m, float* sum) {
  std::fill_n(sum, m.columns, 0.0F);
  for (std::size_t index = 0; index < m.rows; ++index) {
    const float* row = m.row(index);
#pragma omp simd
    for (std::size_t i = 0; i < m.columns; ++i) sum[i] += row[i];
  }
}

}  // namespace covey::engine
