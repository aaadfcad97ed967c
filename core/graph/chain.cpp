#include "core/graph/chain.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/error.hpp"

namespace covey {
namespace {

/// An ONNX file holds at most 2 GiB, and a model that cannot be exported is not worth training.
constexpr std::size_t max_parameters = 500'000'000;

integer_list repeated(std::size_t count, std::size_t value) {
  integer_list list(count, static_cast<std::int64_t>(value));
  return list;
}

}  // namespace

chain::chain(std::string name, sample_shape input)
    : model_{.name = std::move(name),
             .input = input,
             .tensors = {{"input", input, {input.channels, input.height, input.width}}}} {
  if (input.size() == 0) throw input_error("model \"{}\" was given empty samples", model_.name);
}

chain& chain::convolution(std::size_t channels, std::size_t window, std::size_t padding) {
  require_side(window - std::min(window, 2 * padding));
  const auto in = shape();
  const auto side = [&](std::size_t size) { return size + 2 * padding + 1 - window; };
  append("Conv", {channels, side(in.height), side(in.width)},
         {{"kernel_shape", repeated(2, window)},
          {"pads", repeated(4, padding)},
          {"strides", repeated(2, 1)}});
  start_layer(layer_kind::convolution, {channels, in.channels, window, window});
  return *this;
}

chain& chain::dense(std::size_t width) {
  const auto inputs = shape().size();
  if (!std::exchange(flat_, true)) append("Flatten", {inputs, 1, 1});
  append("Gemm", {width, 1, 1}, {{"transB", std::int64_t{1}}});
  start_layer(layer_kind::dense, {width, inputs});
  return *this;
}

chain& chain::max_pool() { return pool("MaxPool"); }
chain& chain::average_pool() { return pool("AveragePool"); }
chain& chain::relu() { return append("Relu", shape()); }
chain& chain::tanh() { return append("Tanh", shape()); }
chain& chain::dropout(float ratio) { return append("Dropout", shape(), {{"ratio", ratio}}); }

graph chain::classify(std::size_t classes) {
  if (classes == 0) throw input_error("model \"{}\" was given no classes", model_.name);
  dense(classes);
  model_.classes = classes;
  model_.tensors.back().name = "logits";
  return model_;
}

void chain::require_side(std::size_t side) const {
  if (std::min(shape().height, shape().width) >= side) return;
  throw input_error(
      "samples of {}x{} are too small for model \"{}\": a {}x{} window meets only {}x{} values; "
      "use larger images, or the model \"mlp\"",
      model_.input.height, model_.input.width, model_.name, side, side, shape().height,
      shape().width);
}

chain& chain::pool(const std::string& type) {
  require_side(2);
  return append(type, {shape().channels, shape().height / 2, shape().width / 2},
                {{"kernel_shape", repeated(2, 2)}, {"strides", repeated(2, 2)}});
}

chain& chain::append(const std::string& type, sample_shape output,
                     std::map<std::string, attribute> attributes) {
  const auto name = fmt::format("{}_{}", type, model_.operations.size());
  model_.operations.push_back({.name = name,
                               .type = type,
                               .attributes = std::move(attributes),
                               .inputs = {model_.tensors.size() - 1},
                               .output = model_.tensors.size(),
                               .layer = std::max<std::size_t>(model_.layout.layers.size(), 1) - 1});
  model_.tensors.push_back(
      {name + "_output", output, {output.channels, output.height, output.width}});
  if (flat_) model_.tensors.back().dimensions.resize(1);
  return *this;
}

void chain::start_layer(layer_kind kind, const std::vector<std::size_t>& weight_dimensions) {
  auto& layers = model_.layout.layers;
  model_.operations.back().layer = layers.size();
  layers.push_back(
      {.name = fmt::format("{}{}", kind == layer_kind::dense ? "dense" : "conv", layers.size() + 1),
       .kind = kind,
       .parameters = {model_.layout.size(), 0}});
  add_parameter("weight", weight_dimensions);
  add_parameter("bias", {weight_dimensions.front()});
}

void chain::add_parameter(const std::string& role, const std::vector<std::size_t>& dimensions) {
  auto& owner = model_.layout.layers.back();
  extent place{owner.parameters.end(), 1};
  for (const auto dimension : dimensions) {
    if (dimension == 0)
      throw input_error("layer {} of model \"{}\" has a width of 0", owner.name, model_.name);
    if (dimension > (max_parameters - place.offset) / place.size)
      throw input_error("model \"{}\" passes the limit of {} parameters at layer {}", model_.name,
                        max_parameters, owner.name);
    place.size *= dimension;
  }
  owner.tensors.push_back(place);
  owner.parameters.size += place.size;
  model_.operations.back().parameters.push_back(model_.parameters.size());
  model_.parameters.push_back({owner.name + "." + role, dimensions, place});
}

}  // namespace covey
