#include <algorithm>

#include "core/engine/matrix.hpp"
#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

/// The products read and write the flat buffers in place, so weights are never copied.
kernel compile_dense(const kernel_context& at) {
  auto& space = at.space;
  const auto input = space.plain(at.input());
  const auto output = space.allocate(plain_layout(at.output_extents));
  const std::size_t in = input.extents().back(), out = at.output_extents.back();
  const auto rows = input.size() / in;
  const bool flipped = at.op.integer("transB") != 0;
  const auto weights = [=](float* data) { return matrix{data, in, out, flipped}; };

  space.add(
      [=](float* x, float* w, const float* b, float* y) {
        for (std::size_t row = 0; b != nullptr && row < rows; ++row)
          std::copy_n(b, out, y + row * out);
        multiply({x, rows, in}, weights(w), {y, rows, out}, b == nullptr ? 0 : 1);
      },
      input, at.parameter(0), at.parameter(1), output);

  const auto backward = [=, &at, &space](const array& gradient) -> input_gradients {
    const auto slopes = space.plain(gradient);
    if (at.trains_parameters())
      space.add(
          [=](float* x, float* dy, float* dw, float* db) {
            multiply(transposed({x, rows, in}), {dy, rows, out}, weights(dw));
            if (db != nullptr) sum_rows({dy, rows, out}, db);
          },
          input, slopes, at.gradient(0), at.gradient(1));
    if (!at.wants_input_gradient()) return {};
    const auto result = space.allocate(input.layout);
    space.add(
        [=](float* dy, float* w, float* dx) {
          multiply({dy, rows, out}, transposed(weights(w)), {dx, rows, in});
        },
        slopes, at.parameter(0), result);
    return {result};
  };
  return {output, backward};
}

value translate_dense(const node_context& at) {
  if (at.op.integer("transA") != 0 || at.op.get("alpha", 1.0F) != 1 || at.op.get("beta", 1.0F) != 1)
    throw input_error("transA, alpha and beta are not supported");
  auto result = last_axis_last(at, at.computed());
  auto matrix = at.constant_at(1);
  if (matrix.shape.size() != 2) throw input_error("its weights are no matrix");
  bool transposed = at.op.integer("transB") != 0;
  // Weights that the file only transposes are trained as it stores them.
  if (matrix.places || (matrix.parts.size() == 1 && matrix.shape[1] == 1 &&
                        matrix.parts[0].dimensions == dimension_list{1, matrix.size()}))
    if (auto stored = transpose(matrix, {1, 0}); !stored.places) {
      matrix = std::move(stored);
      transposed = !transposed;
    }
  const auto index =
      at.state.add_operand(matrix, at.op.inputs[1], matrix.dimensions(), storage::trained);
  result =
      apply_unary(at, result, "Gemm", {{"transB", transposed ? 1 : 0}}, with_bias(at, index, 2));
  result.shape.back() = matrix.shape[transposed ? 0 : 1];
  return result;
}

dimension_list dense_shape(const shape_context& at) {
  auto result = at.input();
  const bool transposed = at.number("transB") != 0;
  const auto width = transposed ? at.operand(0).at(0) : at.operand(0).back();
  at.require_operand(
      0, transposed ? dimension_list{width, result.back()} : dimension_list{result.back(), width});
  at.require_operand(1, {width});
  result.back() = width;
  return result;
}

std::optional<std::size_t> dense_head_axis(const operation& op) {
  return op.integer("transB") != 0 ? 0 : 1;
}

/// ONNX's Gemm takes only matrices, so an input with more axes needs a MatMul.
std::string write_dense(graph_writer& out, const operation& op, const name_list& inputs) {
  if (out.dimensions(op).size() == 1) return out.node(op.type, inputs, op.attributes);
  const bool flipped = op.integer("transB") != 0;
  auto result =
      out.node("MatMul", {inputs[0], flipped ? out.node("Transpose", {inputs[1]}) : inputs[1]});
  return inputs.size() > 2 ? out.node("Add", {result, inputs[2]}) : result;
}

}  // namespace

operator_list dense_operators() {
  return {
      {.type = "Gemm",
       .translate = translate_dense,
       .shape = dense_shape,
       .compile = compile_dense,
       .write = write_dense,
       .kind = layer_kind::dense,
       .initialise = glorot_weights,
       .bias_axis = feature_axis::last,
       .head_axis = dense_head_axis,
       .any_length = true},
      {.type = "MatMul", .translate = translate_dense},
  };
}

}  // namespace covey::operators
