// oneDNN fills its vectors with channels, so it wastes most of each on a layer that has only a few.
// Here a vector holds one value of 8 or 16 samples, and each pass is a matrix product with
// X(tap, pixel), the input under one tap of the window at one pixel of the output:
//
//   Y = W X + b        dW = dY X'        dX = W' dY
//
// X is never built: two tables of offsets address it within a padded copy of the input.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <numeric>
#include <vector>

#include "core/engine/lane_product.hpp"
#include "core/operators/convolution.hpp"

namespace covey::operators {
namespace {

template <class Vector>
struct windows {
  Vector* data;
  const std::size_t *taps, *pixels;

  Vector* operator()(std::size_t tap, std::size_t pixel) const {
    return data + taps[tap] + pixels[pixel];
  }
};

COVEY_WIDE_VECTORS void add_lanes(extent part, const lanes* terms, lanes* sums) {
  for (auto i = part.offset; i < part.end(); ++i) sums[i] += terms[i];
}

/// Sizes and offsets within one group of samples, counted in vectors.
struct geometry {
  geometry(const kernel_context& at, std::size_t group_size) {
    const auto in = at.input().extents();
    const window_axis down(at, 0), across(at, 1);
    const auto pitch = across.inputs + across.pad_before + across.pad_after;
    const auto plane = (down.inputs + down.pad_before + down.pad_after) * pitch;

    groups = (in[0] + group_size - 1) / group_size;
    outputs = at.output_extents[1];
    width = in[3];
    ones = in[1] * plane;
    padded_size = ones + plane;
    for (int channel = 0; channel < in[1]; ++channel) {
      for (int y = 0; y < in[2]; ++y)
        rows.push_back(channel * plane + (y + down.pad_before) * pitch + across.pad_before);
      for (int y = 0; y < down.window; ++y)
        for (int x = 0; x < across.window; ++x)
          taps.push_back(channel * plane + y * down.dilation * pitch + x * across.dilation);
    }
    weights = taps.size();
    taps.push_back(ones);
    for (int y = 0; y < at.output_extents[2]; ++y)
      for (int x = 0; x < at.output_extents[3]; ++x)
        pixels.push_back(y * down.stride * pitch + x * across.stride);
  }

  std::size_t groups, outputs, width;
  std::size_t weights;              ///< For each output channel.
  std::size_t ones;                 ///< A plane of ones follows the padded input's channels.
  std::size_t padded_size;          ///< With that plane.
  std::vector<std::size_t> rows;    ///< Where each row of the input lies in the padded input.
  std::vector<std::size_t> taps;    ///< One for each weight, then one into the ones for the bias.
  std::vector<std::size_t> pixels;  ///< Where the window of each pixel of the output starts.
};

template <class Vector>
class narrow_convolution : public geometry {
public:
  static constexpr std::size_t group_size = sizeof(Vector) / sizeof(float);

  explicit narrow_convolution(const kernel_context& at) : geometry(at, group_size) {}

  std::size_t sum_count() const { return taps.size() * outputs; }
  std::size_t chunks() const { return (pixels.size() + pixels_in_cache - 1) / pixels_in_cache; }

  void forward(extent some_groups, const float* x, const float* w, const float* b, float* padded_x,
               float* y) const {
    for (auto group = some_groups.offset; group < some_groups.end(); ++group) {
      float* padded = padded_x + group * padded_size * group_size;
      std::fill_n(padded, ones * group_size, 0.0F);
      std::fill_n(padded + ones * group_size, (padded_size - ones) * group_size, 1.0F);
      for (std::size_t row = 0; row < rows.size(); ++row)
        std::copy_n(x + input_row(group, row), width * group_size, padded + rows[row] * group_size);
      multiply(outputs, {0, pixels.size()}, {0, weights}, row_major<const float>{w, weights},
               window(padded),
               [b, y = output_of(y, group)](auto out, auto pixel, const Vector& sum) {
                 *y(out, pixel) = sum + (b == nullptr ? 0 : b[out]);
               });
    }
  }

  /// Threads divide the taps, so that no two add to the same sum. The upper halves of
  /// `double_lanes` wait in `deferred` until the lower ones are added, which gives the order of
  /// sums, and so the bits, of groups of eight.
  void parameter_gradients(extent some_taps, float* padded_x, float* dy, float* lane_sums,
                           float* deferred, float* dw, float* db) const {
    const extent own{some_taps.offset * outputs, some_taps.size * outputs};
    float* next = lane_sums + own.offset * lane_count;
    std::fill_n(next, own.size * lane_count, 0.0F);
    for (std::size_t group = 0; group < groups; ++group) {
      for (std::size_t chunk = 0; chunk < chunks(); ++chunk) {
        const auto first = chunk * pixels_in_cache;
        multiply(
            outputs, some_taps, {first, std::min(pixels_in_cache, pixels.size() - first)},
            output_of(dy, group), transposed(window(padded_x + group * padded_size * group_size)),
            [all = as_lanes(lane_sums), later = as_lanes(deferred), start = chunk * sum_count(),
             count = outputs](auto out, auto tap, const Vector& sum) {
              all[tap * count + out] += lower_half(sum);
              if constexpr (is_double<Vector>) later[start + tap * count + out] = upper_half(sum);
            });
      }
      for (std::size_t chunk = 0; is_double<Vector> && chunk < chunks(); ++chunk)
        add_lanes(own, as_lanes(deferred) + chunk * sum_count(), as_lanes(lane_sums));
    }

    for (auto tap = some_taps.offset; tap < some_taps.end(); ++tap)
      for (std::size_t out = 0; out < outputs; ++out, next += lane_count)
        if (tap < weights || db != nullptr)
          (tap < weights ? dw[out * weights + tap] : db[out]) =
              std::reduce(next, next + lane_count);
  }

  void input_gradient(extent some_groups, const float* w, float* dy, float* padded_dx,
                      float* dx) const {
    for (auto group = some_groups.offset; group < some_groups.end(); ++group) {
      float* padded = padded_dx + group * padded_size * group_size;
      std::fill_n(padded, ones * group_size, 0.0F);
      multiply(weights, {0, pixels.size()}, {0, outputs},
               transposed(row_major<const float>{w, weights}), output_of(dy, group),
               [sums = window(padded)](auto tap, auto pixel, const Vector& sum) {
                 *sums(tap, pixel) += sum;
               });
      for (std::size_t row = 0; row < rows.size(); ++row)
        std::copy_n(padded + rows[row] * group_size, width * group_size,
                    dx + input_row(group, row));
    }
  }

private:
  /// Six rows of this many `lanes` take 21 KiB, and so stay in a first-level cache of 32 KiB.
  static constexpr std::size_t pixels_in_cache = 112;

  std::size_t input_row(std::size_t group, std::size_t row) const {
    return (group * rows.size() + row) * width * group_size;
  }
  row_major<Vector> output_of(float* all, std::size_t group) const {
    return {as_lanes<Vector>(all) + group * outputs * pixels.size(), pixels.size()};
  }
  windows<Vector> window(float* padded_input) const {
    return {as_lanes<Vector>(padded_input), taps.data(), pixels.data()};
  }
};

/// A task that divides one of the passes among the threads.
auto parallel_task(const auto& passes, std::size_t count, auto pass) {
  return [=](auto*... data) {
    parallel_for(count, [&](extent part) { (*passes.*pass)(part, data...); });
  };
}

/// Lanes past the end of the batch hold values that mean nothing, and gradients of zero.
template <class Vector>
kernel compile_in_groups(const kernel_context& at) {
  using method = narrow_convolution<Vector>;
  constexpr auto order = is_double<Vector> ? tag::Abcd16a : tag::Abcd8a;
  auto& space = at.space;
  const auto passes = std::make_shared<const method>(at);
  const auto x = space.convert(at.input(), float_layout(at.input().extents(), order));
  const auto padded_x = space.allocate(passes->groups * passes->padded_size * method::group_size);
  const auto y = space.allocate(float_layout(at.output_extents, order));
  space.add(parallel_task(passes, passes->groups, &method::forward), x, at.parameter(0),
            at.parameter(1), padded_x, y);

  const auto backward = [=, &at, &space](const array& gradient) -> input_gradients {
    const auto dy = space.convert(gradient, y.layout);
    const auto sums = passes->sum_count() * lane_count;
    if (at.trains_parameters())
      space.add(parallel_task(passes, passes->taps.size(), &method::parameter_gradients), padded_x,
                dy, space.allocate(sums),
                is_double<Vector> ? space.allocate(passes->chunks() * sums) : array{},
                at.gradient(0), at.gradient(1));
    if (!at.wants_input_gradient()) return {};
    const auto dx = space.allocate(x.layout);
    space.add(parallel_task(passes, passes->groups, &method::input_gradient), at.parameter(0), dy,
              space.allocate(padded_x.layout), dx);
    return {dx};
  };
  return {y, backward};
}

}  // namespace

bool is_narrow_convolution(const kernel_context& at) {
  const auto in = at.input().extents();
  // With fewer samples most lanes are empty; with more channels oneDNN fills its own.
  return has_wide_vectors() && in[0] >= 4 && in[1] < 8 && at.output_extents[1] <= 32 &&
         at.op.integer("group") == 1;
}

kernel compile_narrow_convolution(const kernel_context& at) {
  // Groups of 16 must neither add empty lanes nor leave a thread with less to do than the others.
  const auto eights = (at.output_extents[0] + lane_count - 1) / lane_count;
  const std::size_t threads = omp_get_max_threads();
  return has_avx512() && eights % (2 * threads) == 0 ? compile_in_groups<double_lanes>(at)
                                                     : compile_in_groups<lanes>(at);
}

}  // namespace covey::operators
