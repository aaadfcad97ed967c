#include "core/engine/operators.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/error.hpp"

namespace covey::engine {
namespace {

struct operator_entry {
  std::string_view type;
  kernel (*compile)(const site&);
};

constexpr std::array operator_table{
    operator_entry{"Add", compile_add},
    operator_entry{"AveragePool", compile_average_pool},
    operator_entry{"BatchNormalization", compile_batch_normalisation},
    operator_entry{"Clip", compile_clip},
    operator_entry{"Concat", compile_concat},
    operator_entry{"Conv", compile_convolution},
    operator_entry{"Div", compile_divide},
    operator_entry{"Dropout", compile_dropout},
    operator_entry{"Erf", compile_erf},
    operator_entry{"Exp", compile_exp},
    operator_entry{"Flatten", compile_reshape},
    operator_entry{"Gather", compile_embedding},
    operator_entry{"Gelu", compile_gelu},
    operator_entry{"Gemm", compile_dense},
    operator_entry{"GlobalAveragePool", compile_global_average_pool},
    operator_entry{"HardSigmoid", compile_hard_sigmoid},
    operator_entry{"HardSwish", compile_hard_swish},
    operator_entry{"LSTM", compile_lstm},
    operator_entry{"LayerNormalization", compile_layer_normalisation},
    operator_entry{"LeakyRelu", compile_leaky_relu},
    operator_entry{"MaxPool", compile_max_pool},
    operator_entry{"Mul", compile_multiply},
    operator_entry{"Pad", compile_pad},
    operator_entry{"ReduceMean", compile_mean},
    operator_entry{"Relu", compile_relu},
    operator_entry{"Reshape", compile_reshape},
    operator_entry{"Sigmoid", compile_sigmoid},
    operator_entry{"Slice", compile_slice},
    operator_entry{"Softmax", compile_softmax},
    operator_entry{"Sqrt", compile_sqrt},
    operator_entry{"Sub", compile_subtract},
    operator_entry{"Tanh", compile_tanh},
    operator_entry{"Transpose", compile_transpose},
};

}  // namespace

kernel compile(const site& at) {
  for (const auto& known : operator_table)
    if (known.type == at.op.type) return known.compile(at);
  throw input_error("operator \"{}\" is a {}, which covey cannot train", at.op.name, at.op.type);
}

bool site::trains_parameters() const {
  return std::ranges::count(parameters, storage::trained, &operand::kept) > 0;
}

array site::parameter(std::size_t index) const {
  return index < parameters.size() ? parameters[index].value : array{};
}

array site::gradient(std::size_t index) const {
  if (index >= parameters.size()) return {};
  const auto& given = parameters[index];
  return given.gradient ? given.gradient : space.allocate(given.value.layout);
}

}  // namespace covey::engine
