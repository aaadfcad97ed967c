#include "core/engine/operators.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>
#include <utility>

#include "core/error.hpp"

namespace covey::engine {
namespace {

struct operator_entry {
  std::string_view type;
  kernel (*compile)(const site&);
};

constexpr std::array operator_table{
    operator_entry{"AveragePool", compile_average_pool},
    operator_entry{"Conv", compile_convolution},
    operator_entry{"Dropout", compile_dropout},
    operator_entry{"Flatten", compile_flatten},
    operator_entry{"Gemm", compile_dense},
    operator_entry{"MaxPool", compile_max_pool},
    operator_entry{"Relu", compile_relu},
    operator_entry{"Tanh", compile_tanh},
};

}  // namespace

kernel compile(const site& at) {
  for (const auto& known : operator_table)
    if (known.type == at.op.type) return known.compile(at);
  throw input_error("operator \"{}\" is a {}, which covey cannot train", at.op.name, at.op.type);
}

variable allocate_output(const site& at, const dnnl::memory::desc& layout) {
  const bool trained =
      !at.parameters.empty() || std::ranges::any_of(at.inputs, &variable::wants_gradient);
  return {at.space.allocate(layout), trained ? at.space.allocate(layout) : array{layout}};
}

kernel relayout(const site& at, const dnnl::memory::desc& layout) {
  const auto& input = at.inputs.front();
  if (input.value.layout == layout) return {input};
  kernel result{{at.space.allocate(layout), array{layout}}};
  at.space.convert(result.forward, input.value, result.output.value);
  if (input.wants_gradient()) {
    result.output.gradient = at.space.allocate(layout);
    at.space.convert(result.backward, result.output.gradient, input.gradient);
  }
  return result;
}

kernel then(kernel first, kernel second) {
  std::ranges::move(second.forward, std::back_inserter(first.forward));
  std::ranges::move(first.backward, std::back_inserter(second.backward));
  return {second.output, std::move(first.forward), std::move(second.backward)};
}

}  // namespace covey::engine
