// Winograd's minimal filtering F(2x2, 3x3), after Lavin and Gray, "Fast Algorithms for
// Convolutional Neural Networks". A tile of 2x2 outputs takes 16 products where the definition
// takes 36:
//
//   y = A' [(G w G') . (B' x B)] A        dw = G' [(A dy A') . (B' x B)] G
//
// Summed over channels, or over tiles, each of the 16 points is a product of matrices. The input's
// gradient is the same convolution with the weights rotated. Larger tiles would save more, but
// round worse than the definition does. oneDNN lacks this method for AVX2.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <numeric>

#include "core/engine/lane_product.hpp"
#include "core/operators/convolution.hpp"

namespace covey::operators {
namespace {

constexpr std::size_t points = 16, taps = 9;
constexpr std::size_t panel_width = 2 * lane_count;
/// Tiles that are transformed at once: few enough to stay in the cache until they are multiplied.
constexpr std::size_t chunk = 48;

template <std::size_t Size>
using line = std::array<lanes, Size>;

// The matrices B', G, G', A' and A, as functions of a column.
constexpr auto spread_input = [](const line<4>& x) {
  return line<4>{x[0] - x[2], x[1] + x[2], x[2] - x[1], x[1] - x[3]};
};
constexpr auto spread_weights = [](const line<3>& w) {
  return line<4>{w[0], (w[0] + w[2] + w[1]) / 2, (w[0] + w[2] - w[1]) / 2, w[2]};
};
constexpr auto gather_weights = [](const line<4>& u) {
  return line<3>{u[0] + (u[1] + u[2]) / 2, (u[1] - u[2]) / 2, (u[1] + u[2]) / 2 + u[3]};
};
constexpr auto gather_output = [](const line<4>& m) {
  return line<2>{m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
};
constexpr auto spread_output = [](const line<2>& y) {
  return line<4>{y[0], y[0] + y[1], y[0] - y[1], -y[1]};
};

/// Calls `write(i, j, value)` with each entry of T X T', where X holds `read(i, j)`.
template <std::size_t From, std::size_t To>
void transform(auto by, auto read, auto write) {
  std::array<line<From>, To> half;
#pragma GCC unroll 4
  for (std::size_t j = 0; j < From; ++j) {
    line<From> column;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < From; ++i) column[i] = read(i, j);
    const line<To> changed = by(column);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < To; ++i) half[i][j] = changed[i];
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < To; ++i) {
    const line<To> row = by(half[i]);
#pragma GCC unroll 4
    for (std::size_t j = 0; j < To; ++j) write(i, j, row[j]);
  }
}

/// One matrix for each point, which is read in panels of 16 columns. Steps count floats. The odd
/// cache line in some of them keeps rows, and points, out of each other's sets in the cache.
struct stack {
  std::size_t rows, columns, row_step, panel_step, point_step;

  static stack by_rows(std::size_t rows, std::size_t columns) {
    const auto row_step = columns | panel_width;
    return {rows, columns, row_step, panel_width, rows * row_step | panel_width};
  }
  static stack by_panels(std::size_t rows, std::size_t columns) {
    return {rows, columns, panel_width, rows * panel_width, rows * columns | panel_width};
  }

  std::size_t size() const { return points * point_step; }

  /// Only for one that is stored by rows.
  row_major<float> floats(float* data, std::size_t point) const {
    return {data + point * point_step, row_step};
  }
  /// The two columns of `lanes` in one panel.
  row_major<lanes> panel(float* data, std::size_t point, std::size_t index) const {
    return {as_lanes(data + point * point_step + index * panel_step), row_step / lane_count};
  }
  /// The 4x4 points of one entry.
  auto entry(float* data, std::size_t row, std::size_t block) const {
    return [start = panel(data, 0, block / 2)(row, block % 2), step = point_step / lane_count](
               std::size_t i, std::size_t j) -> lanes& { return start[(4 * i + j) * step]; };
  }
};

/// Images in blocks of eight channels, under tiles that begin `top` and `left` outside them.
struct images {
  std::size_t channels, height, width, top, left;

  images(const dims& extents, std::size_t pad_top = 0, std::size_t pad_left = 0)
      : channels(extents[1]), height(extents[2]), width(extents[3]), top(pad_top), left(pad_left) {}

  stack transformed() const { return stack::by_rows(chunk, channels); }
};

/// The tiles of an output, counted along rows, then down each image, then through the batch.
struct tiling {
  std::size_t down, across, count;

  explicit tiling(const dims& output)
      : down((output[2] + 1) / 2), across((output[3] + 1) / 2), count(output[0] * down * across) {}

  /// Calls `visit(row, block, pixel)` for some tiles and blocks of channels, where `row`
  /// counts those tiles, and `pixel(i, j)` is null outside the image.
  void for_each(images in, float* data, extent tiles, extent blocks, auto visit) const {
    const auto plane = in.height * in.width, sample_step = in.channels / lane_count * plane;
    for (auto block = blocks.offset; block < blocks.end(); ++block) {
      lanes* image = as_lanes(data) + tiles.offset / across / down * sample_step + block * plane;
      auto tile_y = tiles.offset / across % down, tile_x = tiles.offset % across;
      for (std::size_t row = 0; row < tiles.size; ++row) {
        // A coordinate below zero wraps round to a large one.
        const auto y = 2 * tile_y - in.top, x = 2 * tile_x - in.left;
        visit(row, block, [=](std::size_t i, std::size_t j) {
          return y + i < in.height && x + j < in.width ? image + (y + i) * in.width + (x + j)
                                                       : nullptr;
        });
        if (++tile_x < across) continue;
        tile_x = 0;
        if (++tile_y < down) continue;
        tile_y = 0;
        image += sample_step;
      }
    }
  }

  template <std::size_t Side>
  void spread(auto by, images in, float* data, extent tiles, extent blocks, float* to) const {
    for_each(in, data, tiles, blocks, [=](auto row, auto block, auto pixel) {
      transform<Side, 4>(
          by, [=](auto i, auto j) { return pixel(i, j) == nullptr ? lanes{} : *pixel(i, j); },
          [entry = in.transformed().entry(to, row, block)](auto i, auto j, lanes value) {
            entry(i, j) = value;
          });
    });
  }

  void gather(float* from, extent tiles, images out, float* data, const float* bias) const {
    for_each(out, data, tiles, {0, out.channels / lane_count},
             [=](auto row, auto block, auto pixel) {
               lanes shift{};
               if (bias != nullptr) std::memcpy(&shift, bias + block * lane_count, sizeof shift);
               transform<4, 2>(gather_output, out.transformed().entry(from, row, block),
                               [=](auto i, auto j, lanes value) {
                                 if (pixel(i, j) != nullptr) *pixel(i, j) = value + shift;
                               });
             });
  }
};

/// Weights with a row for each input channel, in panels of outputs: as `stack` has them.
memory_layout panel_layout(const dims& extents) { return float_layout(extents, tag::Ohwi16o); }

/// Calls `visit(taps, points)` for each entry of some panels, with both as functions of (i, j).
void for_each_weight(stack shape, extent panels, float* w, float* u, auto visit) {
  for (auto panel = panels.offset; panel < panels.end(); ++panel)
    for (std::size_t at = 0; at < 2 * shape.rows; ++at) {
      lanes* start = as_lanes(w) + panel * taps * 2 * shape.rows + at;
      visit([=](std::size_t i,
                std::size_t j) -> lanes& { return start[(3 * i + j) * 2 * shape.rows]; },
            shape.entry(u, at / 2, 2 * panel + at % 2));
    }
}

array add_weight_transform(workspace& space, const array& weights, stack shape, bool rotated) {
  const auto panels = space.convert(weights, panel_layout(weights.extents()));
  const auto result = space.allocate(shape.size());
  const auto loop = [=](extent part, float* w, float* u) {
    for_each_weight(shape, part, w, u, [=](auto tap, auto point) {
      transform<3, 4>(
          spread_weights, [=](auto i, auto j) { return rotated ? tap(2 - i, 2 - j) : tap(i, j); },
          [=](auto i, auto j, lanes value) { point(i, j) = value; });
    });
  };
  space.add_loop(shape.columns / panel_width, loop, panels, result);
  return result;
}

/// `in` describes `input`. With `rotated`, the window is rotated by half a turn.
array add_convolution(workspace& space, const array& input, images in, const array& weights,
                      bool rotated, const array& bias, const dims& extents) {
  const images out(extents);
  const tiling tiles(extents);
  const auto u_shape = stack::by_panels(in.channels, out.channels);
  const auto spread = add_weight_transform(space, weights, u_shape, rotated);
  const auto result = space.allocate(blocked_layout(extents, lane_count));
  const auto scratch_size = in.transformed().size() + out.transformed().size();

  const auto loop = [=](extent part, float* x, float* u, const float* b, float* scratch, float* y) {
    float* v = scratch + omp_get_thread_num() * scratch_size;
    float* m = v + in.transformed().size();
    for (auto first = part.offset; first < part.end(); first += chunk) {
      const extent some{first, std::min(chunk, part.end() - first)};
      tiles.spread<4>(spread_input, in, x, some, {0, in.channels / lane_count}, v);
      for (std::size_t point = 0; point < points; ++point)
        for (std::size_t panel = 0; panel < out.channels / panel_width; ++panel)
          multiply(some.size, {0, 2}, {0, in.channels}, in.transformed().floats(v, point),
                   u_shape.panel(u, point, panel),
                   [sums = out.transformed().panel(m, point, panel)](
                       auto row, auto half, const lanes& sum) { *sums(row, half) = sum; });
      tiles.gather(m, some, out, y, b);
    }
  };
  space.add_loop(tiles.count, loop, input, spread, bias,
                 space.allocate(scratch_size * omp_get_max_threads()), result);
  return result;
}

/// Threads divide the channels and then the points, so that no two add to the same sum.
void add_weight_gradient(const kernel_context& at, const array& input, images in,
                         const array& gradient) {
  auto& space = at.space;
  const images out(at.output_extents);
  const tiling tiles(at.output_extents);
  const auto u_shape = stack::by_panels(in.channels, out.channels);
  const auto sums = space.allocate(u_shape.size());
  const auto sum_over_tiles = [=](float* x, float* dy, float* v, float* dm, float* du) {
    for (std::size_t first = 0; first < tiles.count; first += chunk) {
      const extent some{first, std::min(chunk, tiles.count - first)};
      run_loop(in.channels / panel_width, [=](extent part) {
        tiles.spread<4>(spread_input, in, x, some, {2 * part.offset, 2 * part.size}, v);
      });
      run_loop(out.channels / panel_width, [=](extent part) {
        tiles.spread<2>(spread_output, out, dy, some, {2 * part.offset, 2 * part.size}, dm);
      });
      run_loop(points, [=](extent part) {
        for (auto point = part.offset; point < part.end(); ++point)
          for (std::size_t panel = 0; panel < out.channels / panel_width; ++panel)
            multiply(in.channels, {0, 2}, {0, some.size},
                     transposed(in.transformed().floats(v, point)),
                     out.transformed().panel(dm, point, panel),
                     [first, total = u_shape.panel(du, point, panel)](auto row, auto half,
                                                                      const lanes& sum) {
                       *total(row, half) = first == 0 ? sum : *total(row, half) + sum;
                     });
      });
    }
  };
  space.add(sum_over_tiles, input, gradient, space.allocate(in.transformed().size()),
            space.allocate(out.transformed().size()), sums);

  const auto panels = space.allocate(panel_layout(at.parameter(0).extents()));
  const auto gather = [=](extent part, float* du, float* dw) {
    for_each_weight(u_shape, part, dw, du, [](auto tap, auto point) {
      transform<4, 3>(gather_weights, point,
                      [=](auto i, auto j, lanes value) { tap(i, j) = value; });
    });
  };
  space.add_loop(out.channels / panel_width, gather, sums, panels);
  space.copy(panels, at.gradient(0));
}

void add_bias_gradient(const kernel_context& at, const array& gradient) {
  const std::size_t blocks = at.output_extents[1] / lane_count, size = gradient.size() / lane_count;
  const std::size_t plane = at.output_extents[2] * at.output_extents[3];
  const auto loop = [=](extent part, float* dy, float* db) {
    for (auto block = part.offset; block < part.end(); ++block) {
      lanes total{};
      for (auto start = block * plane; start < size; start += blocks * plane)
        total += std::reduce(as_lanes(dy) + start, as_lanes(dy) + start + plane, lanes{});
      std::memcpy(db + block * lane_count, &total, sizeof total);
    }
  };
  at.space.add_loop(blocks, loop, gradient, at.gradient(1));
}

}  // namespace

bool suits_winograd(const kernel_context& at) {
  const auto suits = [](const window_axis& axis) {
    return axis.window == 3 && axis.stride == 1 && axis.dilation == 1 &&
           std::max(axis.pad_before, axis.pad_after) <= 2;
  };
  const auto fills_panels = [](const dims& extents) { return extents[1] % panel_width == 0; };
  // With few tiles, transforming the weights takes longer than the products save.
  return has_wide_vectors() && suits({at, 0}) && suits({at, 1}) && at.op.integer("group") == 1 &&
         fills_panels(at.input().extents()) && fills_panels(at.output_extents) &&
         tiling(at.output_extents).count >= chunk / 2;
}

kernel compile_winograd(const kernel_context& at) {
  auto& space = at.space;
  const auto& pads = at.op.get<integer_list>("pads");
  const auto x = space.convert(at.input(), blocked_layout(at.input().extents(), lane_count));
  const images in(x.extents(), pads[0], pads[1]);
  const auto w = at.parameter(0);
  const auto y = add_convolution(space, x, in, w, false, at.parameter(1), at.output_extents);

  const auto backward = [=, &at, &space](const array& gradient) -> input_gradients {
    const auto dy = space.convert(gradient, y.layout);
    if (at.parameters[0].gradient) add_weight_gradient(at, x, in, dy);
    if (at.parameter(1) && at.parameters[1].gradient) add_bias_gradient(at, dy);
    if (!at.wants_input_gradient()) return {};
    return {add_convolution(space, dy, {at.output_extents, 2 - in.top, 2 - in.left},
                            w.seen_as(w.layout.permute_axes({1, 0, 2, 3})), true, {}, x.extents())};
  };
  return {y, backward};
}

}  // namespace covey::operators
