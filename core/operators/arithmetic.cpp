// Broadcasting repeats values along axes and a mean sums along them: each is the other's gradient.

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

/// How the rows of a plain array fall on those of one that has length 1 along some axes.
class repetition {
public:
  repetition(const dims& large, const dims& small) {
    std::size_t stride = 1;
    for (auto axis = large.size(); axis-- > 0;) {
      if (large[axis] == 1) continue;
      const bool repeats = small[axis] == 1;
      if (runs_.empty() || (runs_.back().stride == 0) != repeats)
        runs_.push_back({1, repeats ? 0 : stride});
      runs_.back().length *= large[axis];
      stride *= small[axis];
    }
    if (runs_.empty()) runs_.push_back({1, 1});
    rows = volume(large) / width();
  }

  std::size_t width() const { return runs_.front().length; }
  /// Whether a whole row falls on one value.
  bool repeats_within_rows() const { return runs_.front().stride == 0; }

  std::size_t start_in_small(std::size_t row) const {
    std::size_t start = 0;
    for (auto next = runs_.begin() + 1; next != runs_.end(); row /= next++->length)
      start += row % next->length * next->stride;
    return start;
  }

  std::size_t rows;

private:
  /// Neighbouring axes that all repeat, with a stride of 0, or of which none does.
  struct run {
    std::size_t length, stride;
  };
  std::vector<run> runs_;  ///< Innermost first.
};

array repeat_to(workspace& space, const array& small, const dims& extents) {
  if (small.extents() == extents) return small;
  const auto source = space.plain(small);
  const auto result = space.allocate(plain_layout(extents));
  space.add(
      [pattern = repetition(extents, small.extents())](const float* from, float* to) {
        for (std::size_t row = 0; row < pattern.rows; ++row) {
          const float* start = from + pattern.start_in_small(row);
          to = pattern.repeats_within_rows() ? std::fill_n(to, pattern.width(), *start)
                                             : std::copy_n(start, pattern.width(), to);
        }
      },
      source, result);
  return result;
}

array sum_to(workspace& space, const array& large, const dims& extents) {
  if (large.extents() == extents) return large;
  const auto source = space.plain(large);
  const auto result = space.allocate(plain_layout(extents));
  space.fill_with_zeros(result);
  space.add(
      [pattern = repetition(large.extents(), extents)](const float* from, float* to) {
        const auto width = pattern.width();
        for (std::size_t row = 0; row < pattern.rows; ++row, from += width) {
          float* sums = to + pattern.start_in_small(row);
          if (pattern.repeats_within_rows()) {
            double sum = *sums;
#pragma omp simd reduction(+ : sum)
            for (std::size_t i = 0; i < width; ++i) sum += from[i];
            *sums = static_cast<float>(sum);
          } else {
#pragma omp simd
            for (std::size_t i = 0; i < width; ++i) sums[i] += from[i];
          }
        }
      },
      source, result);
  return result;
}

/// The two sides of a binary operator, of which one may be a parameter.
class sides {
public:
  explicit sides(const kernel_context& at) : at_(at), sides_(at.inputs) {
    if (at.parameters.empty()) return;
    auto extents = at.parameter(0).extents();
    extents.insert(extents.begin(), at.output_extents.size() - extents.size(), 1);
    parameter_side_ = at.op.integer("parameter_first") != 0 ? 0 : 1;
    sides_.insert(sides_.begin() + parameter_side_,
                  {at.parameter(0).seen_as(plain_layout(extents)), at.trains_parameters()});
  }

  /// A layout that needs few copies. It may be padded only if the operator maps zeros to zero.
  memory_layout common_layout(bool may_be_padded) const {
    const auto& first = sides_[0].value;
    const bool fits =
        first.extents() == sides_[1].value.extents() && (may_be_padded || !is_padded(first.layout));
    return fits ? first.layout : plain_layout(at_.output_extents);
  }

  /// A side at the output's size.
  array read(int side, const memory_layout& layout) const {
    return at_.space.convert(repeat_to(at_.space, sides_[side].value, at_.output_extents), layout);
  }

  array combine(auto function, const memory_layout& layout) const {
    const auto left = read(0, layout);
    return at_.space.map(function, left, read(1, layout));
  }

  /// `by_side(side)` gives a gradient at the output's size, and is asked only for those needed.
  input_gradients gradients(const std::function<array(int)>& by_side) const {
    input_gradients found;
    for (const int side : {0, 1}) {
      const auto& [value, wanted] = sides_[side];
      const auto sum = wanted ? sum_to(at_.space, by_side(side), value.extents()) : array{};
      if (side != parameter_side_) {
        found.push_back(sum);
      } else if (wanted) {
        at_.space.copy(sum, at_.gradient(0).seen_as(value.layout));
      }
    }
    return found;
  }

private:
  const kernel_context& at_;
  std::vector<variable> sides_;
  int parameter_side_ = -1;
};

kernel compile_add(const kernel_context& at) {
  const sides both(at);
  return {both.combine(std::plus{}, both.common_layout(true)),
          [both](const array& dy) { return both.gradients([&](int) { return dy; }); }};
}

kernel compile_subtract(const kernel_context& at) {
  const sides both(at);
  return {both.combine(std::minus{}, both.common_layout(true)), [both, &at](const array& dy) {
            return both.gradients(
                [&](int side) { return side == 0 ? dy : at.space.map(std::negate{}, dy); });
          }};
}

kernel compile_multiply(const kernel_context& at) {
  const sides both(at);
  const auto layout = both.common_layout(true);
  return {both.combine(std::multiplies{}, layout), [=, &at](const array& gradient) {
            const auto dy = at.space.convert(gradient, layout);
            return both.gradients([&](int side) {
              return at.space.map(std::multiplies{}, dy, both.read(1 - side, layout));
            });
          }};
}

kernel compile_divide(const kernel_context& at) {
  const sides both(at);
  const auto layout = both.common_layout(false);
  const auto y = both.combine(std::divides{}, layout);
  return {y, [=, &space = at.space](const array& gradient) {
            const auto dy = space.convert(gradient, layout);
            const auto by_left = space.map(std::divides{}, dy, both.read(1, layout));
            const auto by_right = [](float slope, float quotient) { return -slope * quotient; };
            return both.gradients(
                [&](int side) { return side == 0 ? by_left : space.map(by_right, by_left, y); });
          }};
}

kernel compile_mean(const kernel_context& at) {
  auto& space = at.space;
  const auto extents = at.input().extents();
  auto kept = extents;
  for (const auto axis : at.op.get<integer_list>("axes")) kept[axis] = 1;
  const auto terms = volume(extents) / volume(kept);
  const auto share = [count = static_cast<float>(terms)](float sum) { return sum / count; };
  return {space.reshape(space.map(share, sum_to(space, at.input(), kept)), at.output_extents),
          [=, &space](const array& dy) -> input_gradients {
            return {repeat_to(space, space.map(share, space.reshape(dy, kept)), extents)};
          }};
}

value translate_arithmetic(const node_context& at) {
  return apply_binary(at, at.op.type, at.input(0), at.input(1));
}

value translate_negation(const node_context& at) {
  return apply_binary(at, "Mul", at.input(0), real_constant({}, {-1}));
}

value translate_reciprocal(const node_context& at) {
  return apply_binary(at, "Div", real_constant({}, {1}), at.input(0));
}

value translate_sum(const node_context& at) {
  value total = at.computed();
  for (std::size_t slot = 1; slot < at.op.inputs.size(); ++slot)
    total = apply_binary(at, "Add", total, at.input(slot));
  return total;
}

value translate_power(const node_context& at) {
  const auto& base = at.computed();
  const float exponent = at.constant_at(1).scalar();
  if (exponent == 0.5F) return apply_unary(at, base, "Sqrt");
  if (exponent == 1) return base;
  auto square = apply_binary(at, "Mul", base, base);
  if (exponent == 2) return square;
  if (exponent == 3) return apply_binary(at, "Mul", square, base);
  throw input_error("only the exponents 0.5, 1, 2 and 3 are supported");
}

/// A reduction over height and width becomes a pooling.
value translate_reduction(const node_context& at) {
  const auto axes = at.integers("axes", 1).value_or(integer_list{});
  if (axes.empty()) throw input_error("it reduces over the whole batch");
  // Over the last axis it may begin a layer normalisation, which wants that axis innermost.
  const auto rank = at.shape().size();
  const bool by_rows = axes.size() == 1 && axis_in(axes[0], rank) == rank - 1;
  const auto given = at.state.arrange(
      at.computed(), by_rows ? at.computed().natural_order() : at.computed().order);
  auto result = given;
  integer_list positions;
  for (const auto stated : axes) {
    const auto axis = axis_in(stated, given.shape.size());
    positions.push_back(given.position(axis));
    result.shape[axis] = -1;
  }
  auto remaining = result.shape;
  std::erase(remaining, -1);
  std::ranges::replace(result.shape, -1, 1);
  std::ranges::sort(positions);

  const auto size = given.dimensions();
  const bool over_image = size.size() == 3 && positions == integer_list{2, 3};
  if (at.op.type == "ReduceMax") {
    if (!over_image) throw input_error("only the maximum over height and width is supported");
    result = apply_unary(at, result, "MaxPool",
                         {{"kernel_shape", integer_list(size.begin() + 1, size.end())},
                          {"strides", integer_list{1, 1}},
                          {"pads", integer_list(4)},
                          {"ceil_mode", 0},
                          {"count_include_pad", 0}});
  } else {
    result = over_image ? apply_unary(at, result, "GlobalAveragePool")
                        : apply_unary(at, result, "ReduceMean", {{"axes", positions}});
  }
  const auto count = product(given.shape) / product(result.shape);
  if (at.op.type == "ReduceSum")
    result = apply_binary(at, "Mul", result, integer_constant({}, {count}));
  return at.op.integer("keepdims", 1) != 0 ? result : reshaped(at.state, result, remaining);
}

dimension_list arithmetic_shape(const shape_context& at) {
  auto result = at.input();
  const bool tensors = at.op.parameters.empty();
  const auto& other = tensors ? at.input(1) : at.operand(0);
  for (std::size_t back = 1; back <= other.size(); ++back) {
    const auto length = other[other.size() - back];
    if (length == 1) continue;
    if (tensors && result[result.size() - back] == 1) result[result.size() - back] = length;
    if (back > result.size() || result[result.size() - back] != length)
      throw input_error("{} does not broadcast to samples of {}", other, at.input());
  }
  return result;
}

dimension_list mean_shape(const shape_context& at) {
  auto result = at.input();
  for (const auto axis : at.op.get<integer_list>("axes")) result.at(axis - 1) = 1;
  return result;
}

std::string write_arithmetic(graph_writer& out, const operation& op, const name_list& inputs) {
  const bool swapped = op.integer("parameter_first") != 0;
  return out.node(op.type, swapped ? name_list{inputs[1], inputs[0]} : inputs);
}

std::string write_mean(graph_writer& out, const operation& op, const name_list& inputs) {
  if (out.opset() < 18) return out.node(op.type, inputs, op.attributes);
  return out.node(op.type, {inputs[0], out.integers(op.get<integer_list>("axes"))});
}

operator_definition binary_operator(std::string_view type, kernel (*compile)(const kernel_context&),
                                    bool scales) {
  operator_definition made{.type = type,
                           .translate = translate_arithmetic,
                           .shape = arithmetic_shape,
                           .compile = compile,
                           .write = write_arithmetic};
  if (scales) made.initialise = unit_scale;
  return made;
}

}  // namespace

operator_list arithmetic_operators() {
  return {
      binary_operator("Add", compile_add, false),
      binary_operator("Sub", compile_subtract, false),
      binary_operator("Mul", compile_multiply, true),
      binary_operator("Div", compile_divide, true),
      {.type = "Neg", .translate = translate_negation},
      {.type = "Pow", .translate = translate_power},
      {.type = "Reciprocal", .translate = translate_reciprocal},
      {.type = "ReduceMax", .translate = translate_reduction},
      {.type = "ReduceMean",
       .translate = translate_reduction,
       .shape = mean_shape,
       .compile = compile_mean,
       .write = write_mean},
      {.type = "ReduceSum", .translate = translate_reduction},
      {.type = "Sum", .translate = translate_sum},
  };
}

}  // namespace covey::operators
