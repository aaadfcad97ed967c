#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/operators/elementwise.hpp"

namespace covey::operators {
namespace {

constexpr value_range unit{0, 1};
constexpr float largest = std::numeric_limits<float>::max();

value_range clip_range(const operation& op) { return {op.get<float>("min"), op.get<float>("max")}; }

kernel compile_relu(const kernel_context& at) {
  return from_output(
      at, at.input(), [](float x) { return x < 0 ? 0 : x; },
      [](float dy, float y) { return dy * (y > 0 ? 1.0F : 0.0F); });
}

kernel compile_leaky_relu(const kernel_context& at) {
  const auto alpha = at.op.get<float>("alpha");
  return from_input(
      at, at.input(), [=](float x) { return x > 0 ? x : alpha * x; },
      [=](float dy, float x) { return x > 0 ? dy : alpha * dy; });
}

kernel compile_clip(const kernel_context& at) {
  const auto limits = clip_range(at.op);
  return from_output(
      at, limits.clamp(0.0F) == 0 ? at.input() : at.space.unpadded(at.input()),
      [=](float x) { return limits.clamp(x); },
      [=](float dy, float y) { return limits.pass(y, dy); });
}

kernel compile_tanh(const kernel_context& at) {
  return from_output(
      at, at.input(), [](float x) { return rational_tanh(x); },
      [](float dy, float y) { return dy * (1 - y * y); });
}

kernel compile_hard_sigmoid(const kernel_context& at) {
  const auto alpha = at.op.get<float>("alpha"), beta = at.op.get<float>("beta");
  return from_output(
      at, at.space.unpadded(at.input()), [=](float x) { return unit.clamp(alpha * x + beta); },
      [=](float dy, float y) { return unit.pass(y, alpha * dy); });
}

kernel compile_hard_swish(const kernel_context& at) {
  return from_input(
      at, at.input(), [](float x) { return x * unit.clamp(x / 6 + 0.5F); },
      [](float dy, float x) {
        const float gate = unit.clamp(x / 6 + 0.5F);
        return dy * (gate + unit.pass(gate, x / 6));
      });
}

kernel compile_erf(const kernel_context& at) {
  return from_input(
      at, at.input(), [](float x) { return std::erf(x); },
      [](float dy, float x) {
        return dy * 2 * std::numbers::inv_sqrtpi_v<float> * std::exp(-x * x);
      });
}

/// Of these functions only Elu has an `alpha`.
template <dnnl::algorithm Function>
kernel compile_in_library(const kernel_context& at) {
  return from_library(at, Function, at.op.get("alpha", 0.0F));
}

view clipped(const node_context& at, const view& given, float low, float high) {
  return apply_unary(at, given, "Clip",
                     {{"min", std::max(low, -largest)}, {"max", std::min(high, largest)}});
}

value translate_clip(const node_context& at) {
  return clipped(at, at.computed(), at.real("min", 1, -largest), at.real("max", 2, largest));
}

value translate_bound(const node_context& at) {
  if (at.op.inputs.size() != 2) throw input_error("it needs a tensor and one number");
  const std::size_t slot = at.is_constant(0) ? 0 : 1;
  const float limit = at.constant_at(slot).scalar();
  const bool lower = at.op.type == "Max";
  return clipped(at, at.computed(1 - slot), lower ? limit : -largest, lower ? largest : limit);
}

value translate_swish(const node_context& at) {
  if (at.op.get("alpha", 1.0F) != 1) throw input_error("only an alpha of 1 is supported");
  return apply_binary(at, "Mul", at.input(0), apply_unary(at, at.computed(), "Sigmoid"));
}

std::string write_clip(graph_writer& out, const operation& op, const name_list& inputs) {
  const auto [low, high] = clip_range(op);
  return out.node(op.type, {inputs[0], out.scalar(low), out.scalar(high)});
}

}  // namespace

operator_list activation_operators() {
  return {
      {.type = "Clip",
       .translate = translate_clip,
       .compile = compile_clip,
       .write = write_clip,
       .clamp_range = clip_range},
      {.type = "Elu",
       .float_attributes = {{"alpha", 1.0F}},
       .compile = compile_in_library<dnnl::algorithm::eltwise_elu>,
       .protocol = 2,
       .any_length = true},
      {.type = "Erf", .compile = compile_erf},
      {.type = "Exp", .compile = compile_in_library<dnnl::algorithm::eltwise_exp>},
      {.type = "HardSigmoid",
       .float_attributes = {{"alpha", 0.2F}, {"beta", 0.5F}},
       .compile = compile_hard_sigmoid},
      {.type = "HardSwish", .compile = compile_hard_swish, .opset = 14},
      {.type = "LeakyRelu", .float_attributes = {{"alpha", 0.01F}}, .compile = compile_leaky_relu},
      {.type = "Max", .translate = translate_bound},
      {.type = "Min", .translate = translate_bound},
      {.type = "Relu",
       .compile = compile_relu,
       .any_length = true,
       .clamp_range = [](const operation&) { return value_range{.low = 0}; }},
      {.type = "Sigmoid", .compile = compile_in_library<dnnl::algorithm::eltwise_logistic>},
      {.type = "Sqrt", .compile = compile_in_library<dnnl::algorithm::eltwise_sqrt>},
      {.type = "Swish", .translate = translate_swish},
      {.type = "Tanh", .compile = compile_tanh, .any_length = true},
  };
}

}  // namespace covey::operators
