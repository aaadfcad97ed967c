#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/graph/import/pattern_matcher.hpp"
#include "core/operators/elementwise.hpp"

namespace covey::operators {
namespace {

value translate_gelu(const node_context& at) {
  const std::int64_t approximate = at.op.get<std::string>("approximate", "none") == "tanh" ? 1 : 0;
  return apply_unary(at, at.computed(), at.op.type, {{"approximate", approximate}});
}

/// sqrt(2 / pi) (x + 0.044715 x^3)
bool is_gelu_cubic(const pattern_matcher& match, std::size_t tensor, std::size_t x) {
  const auto scaled = match.term_of(tensor);
  const auto* sum = match.producer(scaled.tensors[0], "Add");
  if (sum == nullptr || !scaled.is(std::sqrt(2 / std::numbers::pi), {sum->output})) return false;
  const auto [linear, cubic] = std::ranges::minmax(sum->inputs);
  return linear == x && match.term_of(cubic).is(0.044715, {x, x, x});
}

/// x/2 (1 + erf(x / sqrt 2)), or its approximation by tanh, in any order of the factors.
void recognise_gelu(const pattern_matcher& match, operation& op) {
  auto whole = match.term_of(op.output);
  if (op.type != "Mul" || !is_near(whole.factor, 0.5) || whole.tensors.size() != 2) return;
  const auto [x, gate] = std::ranges::minmax(whole.tensors);
  const auto* shift = match.producer(gate, "Add");
  if (shift == nullptr || match.number_of(*shift) != 1) return;
  const auto* erf = match.producer(shift->inputs[0], "Erf");
  const auto* tanh = match.producer(shift->inputs[0], "Tanh");
  if (erf != nullptr ? !match.term_of(erf->inputs[0]).is(1 / std::numbers::sqrt2, {x})
                     : tanh == nullptr || !is_gelu_cubic(match, tanh->inputs[0], x))
    return;
  op = {op.name, "Gelu", {{"approximate", erf == nullptr ? 1 : 0}}, {x}, {}, op.output};
}

kernel compile_gelu(const kernel_context& at) {
  return from_library(at, at.op.integer("approximate") != 0 ? dnnl::algorithm::eltwise_gelu_tanh
                                                            : dnnl::algorithm::eltwise_gelu_erf);
}

std::string write_gelu(graph_writer& out, const operation& op, const name_list& inputs) {
  const std::string form = op.integer("approximate") != 0 ? "tanh" : "none";
  return out.node(op.type, inputs, {{"approximate", form}});
}

}  // namespace

operator_list gelu_operators() {
  return {
      {.type = "Gelu",
       .translate = translate_gelu,
       .compile = compile_gelu,
       .write = write_gelu,
       .recognise = recognise_gelu,
       .opset = 20,
       .any_length = true},
  };
}

}  // namespace covey::operators
