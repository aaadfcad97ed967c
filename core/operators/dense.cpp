#include <algorithm>

#include "core/engine/matrix.hpp"
#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

array transposed_view(const array& matrix) {
  return matrix.seen_as(matrix.layout.permute_axes({1, 0}));
}

/// c = a b + bias, where c is row-major and the bias may be empty.
void add_product(workspace& space, const array& a, const array& b, const array& bias,
                 const array& c) {
  const auto row = bias ? bias.seen_as(plain_layout({1, c.extents().back()})) : bias;
  space.add_primitive(
      dnnl::matmul::primitive_desc({a.layout, b.layout, row.layout, c.layout},
                                   primitive_attributes(), space.cpu()),
      {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_BIAS, row}, {DNNL_ARG_DST, c}});
}

/// Each operand is rounded once, and keeps its order, so that it serves two of the three products.
kernel compile_bf16_dense(const kernel_context& at) {
  auto& space = at.space;
  const auto extents = at.input().extents();
  const auto in = extents.back(), out = at.output_extents.back();
  const auto rows = static_cast<std::int64_t>(volume(extents)) / in;
  const bool flipped = at.op.integer("transB") != 0;
  const auto rounded = [&space](const array& values, const dims& as_matrix) {
    return space.convert(values, plain_layout(values.extents(), data_type::bf16))
        .seen_as(plain_layout(as_matrix, data_type::bf16));
  };

  const auto x = rounded(at.input(), {rows, in});
  const auto w = flipped ? transposed_view(rounded(at.parameter(0), {out, in}))
                         : rounded(at.parameter(0), {in, out});
  const auto y = space.allocate(plain_layout({rows, out}));
  add_product(space, x, w, at.parameter(1), y);

  const auto backward = [=, &at, &space](const array& gradient) -> input_gradients {
    const auto slopes = space.plain(gradient);
    const auto dy = rounded(slopes, {rows, out});
    if (at.trains_parameters()) {
      add_product(space, transposed_view(flipped ? dy : x), flipped ? x : dy, {}, at.gradient(0));
      if (const auto db = at.gradient(1))
        space.add(
            [count = slopes.size() / db.size(), width = db.size()](float* terms, float* sums) {
              sum_rows({terms, count, width}, sums);
            },
            slopes, db);
    }
    if (!at.wants_input_gradient()) return {};
    const auto dx = space.allocate(plain_layout({rows, in}));
    add_product(space, dy, transposed_view(w), {}, dx);
    return {dx.seen_as(plain_layout(extents))};
  };
  return {y.seen_as(plain_layout(at.output_extents)), backward};
}

/// The products read and write the flat buffers in place, so weights are never copied.
kernel compile_dense(const kernel_context& at) {
  if (at.precision == precision_kind::bf16) return compile_bf16_dense(at);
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
