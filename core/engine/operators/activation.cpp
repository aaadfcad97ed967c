#include <cmath>
#include <numbers>

#include "core/engine/operators.hpp"

// A function that maps zero to zero keeps a layout's padding intact, and so works in any layout.

namespace covey::engine {
namespace {

/// `chain(dy, y)` gives the gradient from the output, so that the input can be overwritten.
kernel from_output(const site& at, const array& x, auto function, auto chain) {
  const auto y = at.space.map(function, x);
  return {y, [=, &space = at.space](const array& dy) -> input_gradients {
            return {space.map(chain, space.convert(dy, y.layout), y)};
          }};
}

/// `chain(dy, x)` gives the gradient from the input.
kernel from_input(const site& at, const array& x, auto function, auto chain) {
  return {at.space.map(function, x), [=, &space = at.space](const array& dy) -> input_gradients {
            return {space.map(chain, space.convert(dy, x.layout), x)};
          }};
}

/// oneDNN has vector code for the functions that need an exponential.
kernel from_library(const site& at, dnnl::algorithm function) {
  auto& space = at.space;
  const auto x = space.unpadded(at.input());
  const auto y = space.allocate_over(x);
  const dnnl::eltwise_forward::primitive_desc forward(
      {dnnl::prop_kind::forward_training, function, x.layout}, primitive_attributes(), space.cpu());
  space.add_primitive(forward, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
  return {y, [=, &space](const array& gradient) -> input_gradients {
            const auto dy = space.convert(gradient, x.layout);
            const auto dx = space.allocate_over(dy);
            space.add_primitive(
                dnnl::eltwise_backward::primitive_desc(
                    {function, x.layout, x.layout}, primitive_attributes(), space.cpu(), forward),
                {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_SRC, dx}});
            return {dx};
          }};
}

constexpr value_range unit{0, 1};

}  // namespace

kernel compile_relu(const site& at) {
  return from_output(
      at, at.input(), [](float x) { return x < 0 ? 0 : x; },
      [](float dy, float y) { return dy * (y > 0 ? 1.0F : 0.0F); });
}

kernel compile_leaky_relu(const site& at) {
  const auto alpha = at.op.get<float>("alpha");
  return from_input(
      at, at.input(), [=](float x) { return x > 0 ? x : alpha * x; },
      [=](float dy, float x) { return x > 0 ? dy : alpha * dy; });
}

kernel compile_clip(const site& at) {
  const auto limits = range_of(at.op);
  return from_output(
      at, limits.clamp(0.0F) == 0 ? at.input() : at.space.unpadded(at.input()),
      [=](float x) { return limits.clamp(x); },
      [=](float dy, float y) { return limits.pass(y, dy); });
}

kernel compile_tanh(const site& at) {
  return from_output(
      at, at.input(), [](float x) { return rational_tanh(x); },
      [](float dy, float y) { return dy * (1 - y * y); });
}

kernel compile_hard_sigmoid(const site& at) {
  const auto alpha = at.op.get<float>("alpha"), beta = at.op.get<float>("beta");
  return from_output(
      at, at.space.unpadded(at.input()), [=](float x) { return unit.clamp(alpha * x + beta); },
      [=](float dy, float y) { return unit.pass(y, alpha * dy); });
}

kernel compile_hard_swish(const site& at) {
  return from_input(
      at, at.input(), [](float x) { return x * unit.clamp(x / 6 + 0.5F); },
      [](float dy, float x) {
        const float gate = unit.clamp(x / 6 + 0.5F);
        return dy * (gate + unit.pass(gate, x / 6));
      });
}

kernel compile_erf(const site& at) {
  return from_input(
      at, at.input(), [](float x) { return std::erf(x); },
      [](float dy, float x) {
        return dy * 2 * std::numbers::inv_sqrtpi_v<float> * std::exp(-x * x);
      });
}

kernel compile_sigmoid(const site& at) {
  return from_library(at, dnnl::algorithm::eltwise_logistic);
}
kernel compile_exp(const site& at) { return from_library(at, dnnl::algorithm::eltwise_exp); }
kernel compile_sqrt(const site& at) { return from_library(at, dnnl::algorithm::eltwise_sqrt); }

kernel compile_gelu(const site& at) {
  return from_library(at, at.op.get<std::int64_t>("approximate") != 0
                              ? dnnl::algorithm::eltwise_gelu_tanh
                              : dnnl::algorithm::eltwise_gelu_erf);
}

}  // namespace covey::engine
