// oneDNN fills its vectors with channels, so it wastes most of each on a layer that has only a few.
// Here a vector holds one value of eight samples, and each pass is a matrix product with
// X(tap, pixel), the input under one tap of the window at one pixel of the output:
//
//   Y = W X + b        dW = dY X'        dX = W' dY
//
// X is never built: two tables of offsets address it within a padded copy of the input.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/engine/loops.hpp"
#include "core/engine/operators.hpp"

#ifdef __x86_64__
#define COVEY_WITH_FMA [[gnu::target("avx2,fma"), gnu::flatten]]
#else
#define COVEY_WITH_FMA
#endif

namespace covey::engine {
namespace {

constexpr std::size_t group_size = 8;
using lanes [[gnu::vector_size(group_size * sizeof(float))]] = float;

lanes* as_lanes(float* data) { return reinterpret_cast<lanes*>(data); }

// A matrix is a function from a row and a column to an address.

template <class T>
struct row_major {
  T* data;
  std::size_t columns;

  T* operator()(std::size_t row, std::size_t column) const { return data + row * columns + column; }
};

struct windows {
  lanes* data;
  const std::size_t *taps, *pixels;

  lanes* operator()(std::size_t tap, std::size_t pixel) const {
    return data + taps[tap] + pixels[pixel];
  }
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
COVEY_WITH_FMA void multiply(std::size_t rows, extent columns, extent inner, auto left, auto right,
                             auto store) {
  std::size_t row = 0;
  for (; row + 6 <= rows; row += 6) multiply_rows<6>(row, columns, inner, left, right, store);
  for (; row + 4 <= rows; row += 4) multiply_rows<4>(row, columns, inner, left, right, store);
  for (; row < rows; ++row) multiply_rows<1>(row, columns, inner, left, right, store);
}

/// Sizes and offsets within one group of samples, counted in `lanes`.
struct geometry {
  explicit geometry(const site& at) {
    const auto in = at.inputs.front().value.layout.dims();
    const auto& window = at.op.get<integer_list>("kernel_shape");
    const auto& strides = at.op.get<integer_list>("strides");
    const auto& pads = at.op.get<integer_list>("pads");
    const auto pitch = in[3] + pads[1] + pads[3];
    const auto plane = (in[2] + pads[0] + pads[2]) * pitch;

    groups = (in[0] + group_size - 1) / group_size;
    outputs = at.output_extents[1];
    width = in[3];
    ones = in[1] * plane;
    padded_size = ones + plane;
    for (int channel = 0; channel < in[1]; ++channel) {
      for (int y = 0; y < in[2]; ++y)
        rows.push_back(channel * plane + (y + pads[0]) * pitch + pads[1]);
      for (int y = 0; y < window[0]; ++y)
        for (int x = 0; x < window[1]; ++x) taps.push_back(channel * plane + y * pitch + x);
    }
    weights = taps.size();
    taps.push_back(ones);
    for (int y = 0; y < at.output_extents[2]; ++y)
      for (int x = 0; x < at.output_extents[3]; ++x)
        pixels.push_back(y * strides[0] * pitch + x * strides[1]);
  }

  std::size_t groups, outputs, width;
  std::size_t weights;              ///< For each output channel.
  std::size_t ones;                 ///< A plane of ones follows the padded input's channels.
  std::size_t padded_size;          ///< With that plane.
  std::vector<std::size_t> rows;    ///< Where each row of the input lies in the padded input.
  std::vector<std::size_t> taps;    ///< One for each weight, then one into the ones for the bias.
  std::vector<std::size_t> pixels;  ///< Where the window of each pixel of the output starts.
};

class narrow_convolution : public geometry {
public:
  narrow_convolution(const site& at, const variable& input, const variable& output)
      : geometry(at),
        x_(input),
        w_(at.parameters[0]),
        b_(at.parameters[1]),
        y_(output),
        padded_x_(at.space.allocate(groups * padded_size * group_size)),
        padded_dx_(at.space.allocate(input.wants_gradient() ? padded_x_.size() : 0)),
        lane_sums_(at.space.allocate(taps.size() * outputs * group_size)) {
    for (std::size_t group = 0; group < groups; ++group)
      std::ranges::fill(padded(padded_x_, group).subspan(ones * group_size), 1.0F);
  }

  void forward(extent some_groups) const {
    for (auto group = some_groups.offset; group < some_groups.end(); ++group) {
      const auto padded_x = padded(padded_x_, group);
      for (std::size_t row = 0; row < rows.size(); ++row)
        std::ranges::copy(input_row(x_.value, group, row), &padded_x[rows[row] * group_size]);
      const auto y = output_of(y_.value, group);
      multiply(outputs, {0, pixels.size()}, {0, weights}, weight(), window(padded_x),
               [y, b = b_.value.data](auto out, auto pixel, const lanes& sum) {
                 *y(out, pixel) = sum + b[out];
               });
    }
  }

  /// Threads divide the taps, so that no two add to the same sum.
  void parameter_gradients(extent some_taps) const {
    const auto sums = lane_sums_.subspan(some_taps.offset * outputs * group_size,
                                         some_taps.size * outputs * group_size);
    std::ranges::fill(sums, 0.0F);
    for (std::size_t group = 0; group < groups; ++group)
      for (std::size_t first = 0; first < pixels.size(); first += pixels_in_cache)
        multiply(outputs, some_taps, {first, std::min(pixels_in_cache, pixels.size() - first)},
                 output_of(y_.gradient, group), transposed(window(padded(padded_x_, group))),
                 [all = as_lanes(lane_sums_.data()), count = outputs](
                     auto out, auto tap, const lanes& sum) { all[tap * count + out] += sum; });

    const float* next = sums.data();
    for (auto tap = some_taps.offset; tap < some_taps.end(); ++tap)
      for (std::size_t out = 0; out < outputs; ++out, next += group_size)
        (tap < weights ? w_.gradient.data[out * weights + tap] : b_.gradient.data[out]) =
            std::reduce(next, next + group_size);
  }

  void input_gradient(extent some_groups) const {
    for (auto group = some_groups.offset; group < some_groups.end(); ++group) {
      const auto padded_dx = padded(padded_dx_, group);
      std::ranges::fill(padded_dx, 0.0F);
      multiply(weights, {0, pixels.size()}, {0, outputs}, transposed(weight()),
               output_of(y_.gradient, group),
               [dx = window(padded_dx)](auto tap, auto pixel, const lanes& sum) {
                 *dx(tap, pixel) += sum;
               });
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto target = input_row(x_.gradient, group, row);
        std::copy_n(&padded_dx[rows[row] * group_size], target.size(), target.begin());
      }
    }
  }

private:
  /// Six rows of dY this long take 21 KiB, and so stay in a first-level cache of 32 KiB.
  static constexpr std::size_t pixels_in_cache = 112;

  std::span<float> padded(std::span<float> all, std::size_t group) const {
    return all.subspan(group * padded_size * group_size, padded_size * group_size);
  }
  std::span<float> input_row(const array& of, std::size_t group, std::size_t row) const {
    return {of.data + (group * rows.size() + row) * width * group_size, width * group_size};
  }
  row_major<float> weight() const { return {w_.value.data, weights}; }
  row_major<lanes> output_of(const array& of, std::size_t group) const {
    return {as_lanes(of.data) + group * outputs * pixels.size(), pixels.size()};
  }
  windows window(std::span<float> padded_input) const {
    return {as_lanes(padded_input.data()), taps.data(), pixels.data()};
  }

  variable x_, w_, b_, y_;
  std::span<float> padded_x_, padded_dx_, lane_sums_;
};

}  // namespace

bool is_narrow_convolution(const site& at) {
  const auto isa = static_cast<unsigned>(dnnl::get_effective_cpu_isa());
  const auto avx2 = static_cast<unsigned>(dnnl::cpu_isa::avx2);
  const auto in = at.inputs.front().value.layout.dims();
  // With fewer samples most lanes are empty; with more channels oneDNN fills its own.
  return (isa & avx2) == avx2 && in[0] >= 4 && in[1] < 8 && at.output_extents[1] <= 32;
}

/// Lanes past the end of the batch hold values that mean nothing, and gradients of zero.
kernel compile_narrow_convolution(const site& at) {
  auto grouped = relayout(at, float_layout(at.inputs.front().value.layout.dims(), tag::Abcd8a));
  kernel result{allocate_output(at, float_layout(at.output_extents, tag::Abcd8a))};
  const auto passes = std::make_shared<narrow_convolution>(at, grouped.output, result.output);
  const auto shared_out = [&](std::size_t count, auto pass) {
    return [=] { share_out(count, std::bind_front(pass, passes.get())); };
  };
  result.forward.emplace_back(shared_out(passes->groups, &narrow_convolution::forward));
  result.backward.emplace_back(
      shared_out(passes->taps.size(), &narrow_convolution::parameter_gradients));
  if (grouped.output.wants_gradient())
    result.backward.emplace_back(shared_out(passes->groups, &narrow_convolution::input_gradient));
  return then(std::move(grouped), std::move(result));
}

}  // namespace covey::engine
