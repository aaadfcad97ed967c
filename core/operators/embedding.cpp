#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "core/error.hpp"
#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

kernel compile_embedding(const kernel_context& at) {
  if (at.wants_input_gradient())
    throw input_error("embedding \"{}\" takes its tokens from a trained layer", at.op.name);
  auto& space = at.space;
  const auto input = space.plain(at.input());
  const auto output = space.allocate(plain_layout(at.output_extents));
  const std::size_t count = input.size(), width = at.output_extents.back();
  const auto row_of = [width, rows = at.parameter(0).extents().front()](float token) {
    if (!(token >= 0 && token < static_cast<float>(rows) && token == std::floor(token)))
      throw std::invalid_argument(
          fmt::format("a sample has token {}, but the model has {} tokens", token, rows));
    return static_cast<std::size_t>(token) * width;
  };

  space.add(
      [=](const float* tokens, const float* table, float* y) {
        for (std::size_t i = 0; i < count; ++i)
          std::copy_n(table + row_of(tokens[i]), width, y + i * width);
      },
      input, at.parameter(0), output);
  const auto backward = [=](const float* tokens, const float* dy, float* table) {
    for (std::size_t i = 0; i < count; ++i, dy += width) {
      float* row = table + row_of(tokens[i]);
#pragma omp simd
      for (std::size_t j = 0; j < width; ++j) row[j] += dy[j];
    }
  };
  return {output, [=, &at, &space](const array& gradient) {
            const auto sums = at.gradient(0);
            space.fill_with_zeros(sums);
            space.add(backward, input, space.plain(gradient), sums);
            return input_gradients{};
          }};
}

value embed(const node_context& at) {
  const auto& table = at.constant_at(0);
  const auto& tokens = at.computed(1);
  if (tokens.tensor != 0 || table.shape.size() != 2 || at.op.integer("axis") != 0)
    throw input_error("only an embedding of the model's input can be trained");
  auto result = at.state.arrange(tokens, tokens.order);
  result = apply_unary(at, result, "Gather", {}, {add_weights(at, 0)});
  result.order.push_back(result.shape.size());
  result.shape.push_back(table.shape[1]);
  return result;
}

/// A Gather of every entry in order, which PyTorch's new exporter writes for a change of strides.
value gather_all(const node_context& at, std::size_t axis, const constant& indices) {
  const auto& given = at.computed();
  integer_list every(indices.size());
  std::iota(every.begin(), every.end(), 0);
  const auto length =
      axis == given.batch_axis() ? given.rows() * example_batch(at) : given.shape[axis];
  if (indices.list() != every || std::ssize(every) != length)
    throw input_error("only a single index can be trained");
  return with_shape(at, with_axes(given.shape, axis, indices.shape));
}

value translate_gather(const node_context& at) {
  if (!at.is_constant(1)) return embed(at);
  const auto axis = axis_in(at.op.integer("axis"), at.shape().size());
  const auto& indices = at.constant_at(1);
  if (at.is_constant(0)) return take(at.constant_at(0), axis, indices.list(), indices.shape);
  if (indices.size() != 1) return gather_all(at, axis, indices);
  const auto index = static_cast<std::int64_t>(axis_in(indices.list()[0], at.shape()[axis]));
  const auto result = sliced(at, at.computed(), axis, index, index + 1);
  return reshaped(at.state, result, with_axes(result.shape, axis, indices.shape));
}

dimension_list embedding_shape(const shape_context& at) {
  at.require_rank(1);
  return {at.input()[0], at.operand(0).at(1)};
}

/// A variance of one, as in PyTorch.
initial_values initial_embedding(const operation& /*op*/, std::size_t /*slot*/,
                                 const dimension_list& /*size*/) {
  return {.limit = std::sqrt(3.0)};
}

std::string write_embedding(graph_writer& out, const operation& op, const name_list& inputs) {
  return out.node(op.type, {inputs[1], inputs[0]});
}

}  // namespace

operator_list embedding_operators() {
  return {
      {.type = "Gather",
       .translate = translate_gather,
       .shape = embedding_shape,
       .compile = compile_embedding,
       .write = write_embedding,
       .takes_constants = true,
       .kind = layer_kind::dense,
       .initialise = initial_embedding,
       .reads_tokens = true,
       .any_length = true},
  };
}

}  // namespace covey::operators
