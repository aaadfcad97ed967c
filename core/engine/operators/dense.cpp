#include <algorithm>
#include <span>
#include <utility>

#include "core/engine/operators.hpp"

namespace covey::engine {
namespace {

/// A row-major matrix, or the transpose of one.
struct matrix {
  float* data;
  dnnl::memory::dim rows, columns;
  bool flipped = false;

  explicit matrix(const array& of)
      : data(of.data), rows(of.layout.dims()[0]), columns(of.layout.dims()[1]) {}

  dnnl::memory::dim stride() const { return flipped ? rows : columns; }
  std::span<float> row(dnnl::memory::dim index) const {
    return {data + index * columns, static_cast<std::size_t>(columns)};
  }
};

matrix transposed(matrix m) {
  std::swap(m.rows, m.columns);
  m.flipped = !m.flipped;
  return m;
}

/// c = a b + keep c
void multiply(const matrix& a, const matrix& b, const matrix& c, float keep = 0) {
  dnnl::error::wrap_c_api(
      dnnl_sgemm(a.flipped ? 'T' : 'N', b.flipped ? 'T' : 'N', c.rows, c.columns, a.columns, 1,
                 a.data, a.stride(), b.data, b.stride(), keep, c.data, c.stride()),
      "oneDNN could not multiply matrices");
}

void sum_rows(const matrix& m, std::span<float> sum) {
  std::ranges::fill(sum, 0.0F);
  for (dnnl::memory::dim index = 0; index < m.rows; ++index) {
    const auto row = m.row(index);
#pragma omp simd
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += row[i];
  }
}

}  // namespace

/// The products read and write the flat buffers where they lie, so weights are never copied.
kernel compile_dense(const site& at) {
  auto plain = relayout(at, float_layout(at.inputs.front().value.layout.dims(), tag::nchw));
  const auto& in = plain.output;
  const auto& weights = at.parameters[0];
  const auto& bias = at.parameters[1];
  kernel result{allocate_output(at, float_layout(at.output_extents, tag::nchw))};
  const matrix x(in.value), w(weights.value), y(result.output.value);
  const matrix dx(in.gradient), dw(weights.gradient), dy(result.output.gradient);

  result.forward.emplace_back([=, b = bias.value.entries()] {
    for (dnnl::memory::dim index = 0; index < y.rows; ++index)
      std::ranges::copy(b, y.row(index).begin());
    multiply(x, transposed(w), y, 1);
  });
  result.backward.emplace_back([=, db = bias.gradient.entries()] {
    multiply(transposed(dy), x, dw);
    sum_rows(dy, db);
  });
  if (in.wants_gradient()) result.backward.emplace_back([=] { multiply(dy, w, dx); });
  return then(std::move(plain), std::move(result));
}

}  // namespace covey::engine
