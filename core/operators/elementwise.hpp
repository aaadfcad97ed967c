#pragma once

#include "core/operators/operators.hpp"

// Kernels for functions of one value. One that maps zero to zero keeps a layout's padding intact,
// and so may take its input `x` in any layout. Any other needs `workspace::unpadded`.

namespace covey::operators {

/// `chain(dy, y)` gives the gradient from the output, so that the input can be overwritten.
kernel from_output(const kernel_context& at, const array& x, auto function, auto chain) {
  const auto y = at.space.map(function, x);
  return {y, [=, &space = at.space](const array& dy) -> input_gradients {
            return {space.map(chain, space.convert(dy, y.layout), y)};
          }};
}

/// `chain(dy, x)` gives the gradient from the input.
kernel from_input(const kernel_context& at, const array& x, auto function, auto chain) {
  return {at.space.map(function, x), [=, &space = at.space](const array& dy) -> input_gradients {
            return {space.map(chain, space.convert(dy, x.layout), x)};
          }};
}

/// oneDNN has vector code for the functions that need an exponential. Some take an `alpha`.
inline kernel from_library(const kernel_context& at, dnnl::algorithm function, float alpha = 0) {
  auto& space = at.space;
  const auto x = space.unpadded(at.input());
  const auto y = space.allocate_over(x);
  const dnnl::eltwise_forward::primitive_desc forward(
      {dnnl::prop_kind::forward_training, function, x.layout, alpha}, primitive_attributes(),
      space.cpu());
  space.add_primitive(forward, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
  return {
      y, [=, &space](const array& gradient) -> input_gradients {
        const auto dy = space.convert(gradient, x.layout);
        const auto dx = space.allocate_over(dy);
        space.add_primitive(
            dnnl::eltwise_backward::primitive_desc({function, x.layout, x.layout, alpha},
                                                   primitive_attributes(), space.cpu(), forward),
            {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_SRC, dx}});
        return {dx};
      }};
}

}  // namespace covey::operators
