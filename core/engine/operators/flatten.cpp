#include "core/engine/operators.hpp"

namespace covey::engine {

kernel compile_flatten(const site& at) {
  auto result = relayout(at, float_layout(at.inputs.front().value.layout.dims(), tag::nchw));
  result.output.value.layout = float_layout(at.output_extents, tag::nchw);
  result.output.gradient.layout = result.output.value.layout;
  return result;
}

}  // namespace covey::engine
