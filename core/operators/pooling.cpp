#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

struct pooling_axis : window_axis {
  using window_axis::window_axis;

  /// The inputs under the window at one output.
  extent covered(std::int64_t output) const {
    const auto start = output * stride - pad_before;
    const auto first = std::clamp<std::int64_t>(start, 0, inputs);
    const auto end = std::clamp(start + window, first, inputs);
    return {static_cast<std::size_t>(first), static_cast<std::size_t>(end - first)};
  }

  /// With padding, but without what a last window has beyond even that.
  std::size_t padded_length(std::int64_t output) const {
    return std::min(window, pad_before + inputs + pad_after - output * stride);
  }

  bool halves() const {
    return window == 2 && stride == 2 && pad_before == 0 && inputs == 2 * outputs;
  }
};

/// One window, for eight channels or samples at once. Offsets count `lanes`.
struct window {
  std::size_t output, corner, row_step, column_step, rows, columns;
  float divisor;

  /// Calls `visit(input, ordinal)`.
  void for_each(auto visit) const {
    float ordinal = 0;
    for (std::size_t y = 0; y < rows; ++y)
      for (std::size_t x = 0; x < columns; ++x)
        visit(corner + y * row_step + x * column_step, ordinal++);
  }
};

/// The commonest window, without loops.
struct two_by_two {
  std::size_t output, corner, row_step, column_step;
  static constexpr float divisor = 4;

  void for_each(auto visit) const {
    visit(corner, 0.0F);
    visit(corner + column_step, 1.0F);
    visit(corner + row_step, 2.0F);
    visit(corner + row_step + column_step, 3.0F);
  }
};

/// An input in a blocked layout: a stack of planes, each with `depth` vectors of channels or
/// samples in every pixel.
struct planes {
  pooling_axis down, across;
  std::size_t depth;
  bool counts_padding;

  std::size_t size() const { return down.inputs * across.inputs * depth; }

  void for_each_window(std::size_t plane, auto visit) const {
    const auto row_step = across.inputs * depth;
    auto output = plane * down.outputs * across.outputs * depth;
    if (down.halves() && across.halves()) {
      for (auto row = plane * size(); row < (plane + 1) * size(); row += 2 * row_step)
        for (auto corner = row; corner < row + row_step; corner += 2 * depth)
          for (std::size_t i = 0; i < depth; ++i)
            visit(two_by_two{output++, corner + i, row_step, depth});
      return;
    }
    for (std::int64_t y = 0; y < down.outputs; ++y)
      for (std::int64_t x = 0; x < across.outputs; ++x) {
        const auto rows = down.covered(y), columns = across.covered(x);
        const auto corner = plane * size() + rows.offset * row_step + columns.offset * depth;
        const auto count = counts_padding ? down.padded_length(y) * across.padded_length(x)
                                          : rows.size * columns.size;
        for (std::size_t i = 0; i < depth; ++i)
          visit(window{output++, corner + i, row_step, depth, rows.size, columns.size,
                       static_cast<float>(std::max<std::size_t>(count, 1))});
      }
  }
};

/// Records in `argmax` the position of the first maximum in the window.
struct maximum {
  static constexpr bool keeps_argmax = true;

  static void forward(const auto& under, const lanes* x, lanes* y, lanes* argmax) {
    lanes best = lanes{} - std::numeric_limits<float>::infinity(), best_index{};
    under.for_each([&](std::size_t input, float ordinal) {
      const lanes value = x[input];
      best_index = value > best ? ordinal : best_index;
      // The first value is taken without a comparison, so that a plane of NaN stays NaN.
      best = ordinal == 0 ? value : (value > best ? value : best);
    });
    y[under.output] = best;
    argmax[under.output] = best_index;
  }

  static void backward(const auto& under, const lanes* dy, lanes* dx, const lanes* argmax) {
    const lanes gradient = dy[under.output], best_index = argmax[under.output];
    under.for_each([&](std::size_t input, float ordinal) {
      dx[input] += best_index == ordinal ? gradient : 0;
    });
  }
};

struct average {
  static constexpr bool keeps_argmax = false;

  static void forward(const auto& under, const lanes* x, lanes* y, lanes* /*argmax*/) {
    lanes sum{};
    under.for_each([&](std::size_t input, float /*ordinal*/) { sum += x[input]; });
    y[under.output] = sum / under.divisor;
  }

  static void backward(const auto& under, const lanes* dy, lanes* dx, const lanes* /*argmax*/) {
    const lanes share = dy[under.output] / under.divisor;
    under.for_each([&](std::size_t input, float /*ordinal*/) { dx[input] += share; });
  }
};

/// The input's own layout where the loops can work in it.
tag blocked_order(const array& input) {
  for (const auto order : {tag::Abcd8a, tag::Abcd16a, tag::nChw16c})
    if (input.layout == float_layout(input.extents(), order)) return order;
  return tag::nChw8c;
}

template <class Pool>
kernel compile_pool(const kernel_context& at) {
  auto& space = at.space;
  const auto extents = at.input().extents();
  const auto order = blocked_order(at.input());
  const planes shape{{at, 0},
                     {at, 1},
                     order == tag::nChw16c || order == tag::Abcd16a ? 2U : 1U,
                     at.op.get<std::int64_t>("count_include_pad", 0) != 0};

  const auto input = space.convert(at.input(), float_layout(extents, order));
  const auto output = space.allocate(float_layout(at.output_extents, order));
  const auto best_indices = Pool::keeps_argmax ? space.allocate(output.layout) : array{};
  const auto count = input.size() / lane_count / shape.size();
  const auto forward = [shape](extent part, float* x, float* y, float* argmax) {
    for (auto plane = part.offset; plane < part.end(); ++plane)
      shape.for_each_window(plane, [&](const auto& under) {
        Pool::forward(under, as_lanes(x), as_lanes(y), as_lanes(argmax));
      });
  };
  const auto backward = [shape](extent part, float* dy, float* dx, float* argmax) {
    for (auto plane = part.offset; plane < part.end(); ++plane) {
      std::fill_n(dx + plane * shape.size() * lane_count, shape.size() * lane_count, 0.0F);
      shape.for_each_window(plane, [&](const auto& under) {
        Pool::backward(under, as_lanes(dy), as_lanes(dx), as_lanes(argmax));
      });
    }
  };
  space.add_loop(count, forward, input, output, best_indices);
  return {output, [=, &space](const array& gradient) -> input_gradients {
            const auto dx = space.allocate(input.layout);
            space.add_loop(count, backward, space.convert(gradient, output.layout), dx,
                           best_indices);
            return {dx};
          }};
}

/// Rounding up adds no window that would start in the padding, but opsets before 22 count one. So
/// where that happens, the same windows are spelt with padding alone, if an average allows it.
void avoid_rounding_up(attribute_map& attributes, const integer_list& size) {
  const auto& window = std::get<integer_list>(attributes.at("kernel_shape"));
  const auto& strides = std::get<integer_list>(attributes.at("strides"));
  auto pads = std::get<integer_list>(attributes.at("pads"));
  const auto is_sound = [](std::int64_t pad) { return pad >= 0 && pad < symbolic_batch; };
  if (pads.size() != 4 || !std::ranges::all_of(pads, is_sound)) return;
  bool drops_one = false;
  for (const std::size_t axis : {0, 1}) {
    const auto end = size[axis] + pads[axis];
    const auto last =
        (end + pads[axis + 2] - window[axis] + strides[axis] - 1) / strides[axis] * strides[axis];
    drops_one = drops_one || last >= end;
    if (last < end) pads[axis + 2] = std::max(pads[axis + 2], last + window[axis] - end);
    if (last >= end && last + window[axis] <= end + pads[axis + 2]) return;
  }
  const bool counts_padding = std::get<std::int64_t>(attributes.at("count_include_pad")) != 0;
  if (!drops_one || (counts_padding && pads != std::get<integer_list>(attributes.at("pads"))))
    return;
  attributes["pads"] = pads;
  attributes["ceil_mode"] = 0;
}

value translate_pooling(const node_context& at) {
  const window_input input(at);
  if (at.op.type == "GlobalAveragePool") return input.apply(at.op.type, {});
  if (input.pair("dilations") != integer_list{1, 1}) throw input_error("its window is dilated");
  const bool global = at.op.type == "GlobalMaxPool";
  const auto window = global ? input.size() : input.pair("kernel_shape");
  auto attributes = input.geometry(window);
  if (window == integer_list{1, 1} && input.pair("strides") == window) return at.input(0);
  for (const auto* key : {"ceil_mode", "count_include_pad"}) attributes[key] = at.op.integer(key);
  if (at.op.integer("ceil_mode") != 0) avoid_rounding_up(attributes, input.size());
  return input.apply(global ? "MaxPool" : at.op.type, attributes);
}

dimension_list pooling_shape(const shape_context& at) {
  at.require_rank(3);
  const auto window = at.list("kernel_shape", 2, 1);
  const auto pads = at.list("pads", 4, 0);
  for (std::size_t side = 0; side < pads.size(); ++side)
    if (pads[side] >= window[side % 2]) throw input_error("its padding is as wide as its window");
  return at.window_output(at.input()[0], {1, 1}, at.number("ceil_mode") != 0);
}

dimension_list global_pooling_shape(const shape_context& at) {
  at.require_rank(3);
  return {at.input()[0], 1, 1};
}

std::string write_max_pool(graph_writer& out, const operation& op, const name_list& inputs) {
  auto attributes = op.attributes;
  attributes.erase("count_include_pad");
  return out.node(op.type, inputs, attributes);
}

}  // namespace

operator_list pooling_operators() {
  return {
      {.type = "AveragePool",
       .translate = translate_pooling,
       .shape = pooling_shape,
       .compile = compile_pool<average>},
      {.type = "GlobalAveragePool",
       .translate = translate_pooling,
       .shape = global_pooling_shape,
       .compile = compile_pool<average>},
      {.type = "GlobalMaxPool", .translate = translate_pooling},
      {.type = "MaxPool",
       .translate = translate_pooling,
       .shape = pooling_shape,
       .compile = compile_pool<maximum>,
       .write = write_max_pool},
  };
}

}  // namespace covey::operators
