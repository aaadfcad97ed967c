// Operators that normalise along the last axis.

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "core/engine/matrix.hpp"
#include "core/graph/import/pattern_matcher.hpp"
#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

float sum_of(std::size_t count, auto term) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

void assign(float* row, std::size_t count, auto value) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) row[i] = value(i);
}

/// Rows with a mean of 0 and a variance of 1, and the factor by which each was scaled.
struct standardised {
  array rows, factors;
  std::size_t count, width;
};

standardised standardise(workspace& space, const array& input, float epsilon) {
  const std::size_t width = input.extents().back(), count = input.size() / width;
  const standardised result{space.allocate_over(input), space.allocate(count), count, width};
  const auto loop = [=](extent part, const float* inputs, float* outputs, float* factors) {
    const auto length = static_cast<float>(width);
    for (auto row = part.offset; row < part.end(); ++row) {
      const float* x = inputs + row * width;
      const float mean = sum_of(width, [=](auto i) { return x[i]; }) / length;
      const float squares = sum_of(width, [=](auto i) { return (x[i] - mean) * (x[i] - mean); });
      const float factor = factors[row] = 1 / std::sqrt(squares / length + epsilon);
      assign(outputs + row * width, width, [=](auto i) { return (x[i] - mean) * factor; });
    }
  };
  space.add_loop(count, loop, input, result.rows, result.factors);
  return result;
}

void add_parameter_gradients(const kernel_context& at, const standardised& normal,
                             const array& gradient) {
  at.space.add(
      [count = normal.count, width = normal.width](const float* z, float* dy, float* dscale,
                                                   float* dbias) {
        std::fill_n(dscale, width, 0.0F);
        for (std::size_t start = 0; start < count * width; start += width)
          assign(dscale, width, [=](auto i) { return dscale[i] + dy[start + i] * z[start + i]; });
        if (dbias != nullptr) sum_rows({dy, count, width}, dbias);
      },
      normal.rows, gradient, at.gradient(0), at.gradient(1));
}

array add_input_gradient(const kernel_context& at, const standardised& normal,
                         const array& gradient) {
  const auto result = at.space.allocate_over(gradient);
  const auto loop = [width = normal.width](extent part, const float* rows, const float* factors,
                                           const float* scale, const float* slopes, float* dx) {
    const auto length = static_cast<float>(width);
    for (auto row = part.offset; row < part.end(); ++row) {
      const float* z = rows + row * width;
      const auto dz = [=, dy = slopes + row * width](auto i) { return dy[i] * scale[i]; };
      const float offset = sum_of(width, dz) / length;
      const float slope = sum_of(width, [=](auto i) { return dz(i) * z[i]; }) / length;
      assign(dx + row * width, width, [=, factor = factors[row]](auto i) {
        return (dz(i) - offset - z[i] * slope) * factor;
      });
    }
  };
  at.space.add_loop(normal.count, loop, normal.rows, normal.factors, at.parameter(0), gradient,
                    result);
  return result;
}

kernel compile_layer_normalisation(const kernel_context& at) {
  auto& space = at.space;
  const auto normal = standardise(space, space.plain(at.input()), at.op.get<float>("epsilon"));
  const auto output = space.allocate_over(normal.rows);
  const auto loop = [width = normal.width](extent part, const float* z, const float* scale,
                                           const float* bias, float* y) {
    for (auto start = part.offset * width; start < part.end() * width; start += width) {
      float* row = y + start;
      assign(row, width, [=](auto i) { return z[start + i] * scale[i]; });
      if (bias != nullptr) assign(row, width, [=](auto i) { return row[i] + bias[i]; });
    }
  };
  space.add_loop(normal.count, loop, normal.rows, at.parameter(0), at.parameter(1), output);
  return {output, [normal, &at](const array& gradient) -> input_gradients {
            const auto dy = at.space.plain(gradient);
            if (at.trains_parameters()) add_parameter_gradients(at, normal, dy);
            if (!at.wants_input_gradient()) return {};
            return {add_input_gradient(at, normal, dy)};
          }};
}

kernel compile_softmax(const kernel_context& at) {
  auto& space = at.space;
  const auto input = space.plain(at.input());
  const auto output = space.allocate_over(input);
  const std::size_t width = at.output_extents.back(), count = input.size() / width;
  const auto forward = [width](extent part, const float* inputs, float* outputs) {
    for (auto start = part.offset * width; start < part.end() * width; start += width) {
      const float* x = inputs + start;
      float* y = outputs + start;
      assign(y, width,
             [x, top = *std::max_element(x, x + width)](auto i) { return std::exp(x[i] - top); });
      const float sum = sum_of(width, [=](auto i) { return y[i]; });
      assign(y, width, [=](auto i) { return y[i] / sum; });
    }
  };
  const auto backward = [width](extent part, const float* outputs, const float* slopes, float* dx) {
    for (auto start = part.offset * width; start < part.end() * width; start += width) {
      const float *y = outputs + start, *dy = slopes + start;
      const float mean = sum_of(width, [=](auto i) { return dy[i] * y[i]; });
      assign(dx + start, width, [=](auto i) { return (dy[i] - mean) * y[i]; });
    }
  };
  space.add_loop(count, forward, input, output);
  return {output, [=, &space](const array& gradient) -> input_gradients {
            const auto dy = space.plain(gradient);
            const auto dx = space.allocate_over(dy);
            space.add_loop(count, backward, output, dy, dx);
            return {dx};
          }};
}

value translate_softmax(const node_context& at) {
  const auto& given = at.computed();
  // Before opset 13, it covers every axis from the given one on.
  const bool flattens = at.state.file.opset < 13;
  const auto axis = axis_in(at.op.integer("axis", flattens ? 1 : -1), given.shape.size());
  given.position(axis);
  if (flattens && product(std::span(given.shape).subspan(axis + 1)) != 1)
    throw input_error("it covers several axes");
  auto order = given.order;
  std::erase(order, axis);
  order.push_back(axis);
  return apply_unary(at, at.state.arrange(given, order), at.op.type);
}

value translate_layer_normalisation(const node_context& at) {
  const auto& shape = at.shape();
  const auto axis = axis_in(at.op.integer("axis", -1), shape.size());
  auto rows = shape;
  rows.resize(axis);
  rows.push_back(product(std::span(shape).subspan(axis)));
  auto result = last_axis_last(at, reshaped(at.state, at.computed(), rows));
  result.tensor = at.emit(at.op.type, {result.tensor}, {{"epsilon", at.op.get("epsilon", 1e-5F)}},
                          with_bias(at, add_vector(at, 1), 2));
  return reshaped(at.state, result, shape);
}

/// If the tensor is a mean over the last axis, the input of that mean.
std::optional<std::size_t> averaged(const pattern_matcher& match, std::size_t tensor) {
  const auto* mean = match.producer(tensor, "ReduceMean");
  if (mean == nullptr ||
      mean->get<integer_list>("axes") != integer_list{std::ssize(match.dimensions(tensor))})
    return std::nullopt;
  return mean->inputs[0];
}

/// (x - mean) / sqrt(variance + epsilon) times a scale.
void recognise_layer_normalisation(const pattern_matcher& match, operation& op) {
  if (op.type != "Mul" || !match.has_operand(op, {match.dimensions(op.output).back()})) return;
  const auto* quotient = match.producer(op.inputs[0], "Div");
  if (quotient == nullptr || quotient->inputs.size() != 2) return;
  const auto* centred = match.producer(quotient->inputs[0], "Sub");
  const auto* root = match.producer(quotient->inputs[1], "Sqrt");
  if (centred == nullptr || root == nullptr || centred->inputs.size() != 2 ||
      averaged(match, centred->inputs[1]) != centred->inputs[0])
    return;
  const auto* shift = match.producer(root->inputs[0], "Add");
  if (shift == nullptr || !(match.number_of(*shift) > 0)) return;
  const auto square = averaged(match, shift->inputs[0]);
  if (!square || !match.term_of(*square).is(1, {centred->output, centred->output})) return;
  op.type = "LayerNormalization";
  op.attributes = {{"epsilon", match.number_of(*shift)}};
  op.inputs = {centred->inputs[0]};
}

dimension_list layer_normalisation_shape(const shape_context& at) {
  for (const std::size_t slot : {0, 1}) at.require_operand(slot, {at.input().back()});
  return at.input();
}

}  // namespace

operator_list rows_operators() {
  return {
      {.type = "LayerNormalization",
       .translate = translate_layer_normalisation,
       .shape = layer_normalisation_shape,
       .compile = compile_layer_normalisation,
       .recognise = recognise_layer_normalisation,
       .initialise = unit_scale,
       .bias_axis = feature_axis::last,
       .opset = 17,
       .any_length = true},
      // It must be last, and the loss computes it.
      {.type = "LogSoftmax", .translate = translate_softmax},
      {.type = "Softmax", .translate = translate_softmax, .compile = compile_softmax},
  };
}

}  // namespace covey::operators
