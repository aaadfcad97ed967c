#include "core/graph/chain.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/error.hpp"
#include "core/graph/construction.hpp"

namespace covey {

chain::chain(std::string name, sample_shape input, task_kind task)
    : model_{.name = std::move(name), .input = input, .task = task} {
  if (input.size() == 0) throw input_error("model \"{}\" was given empty samples", model_.name);
  add_tensor(model_, "input",
             task == task_kind::next_token
                 ? dimension_list{input.size()}
                 : dimension_list{input.channels, input.height, input.width});
  if (task == task_kind::next_token) origin_.input_type = int64_type;
}

chain& chain::from(std::size_t tensor) {
  current_ = tensor;
  return *this;
}

chain& chain::convolution(std::size_t channels, std::size_t window, std::size_t padding) {
  return convolve(numbered("conv"), channels, window, padding, 1, true);
}

chain& chain::conv_without_bias(const std::string& name, std::size_t channels, std::size_t window,
                                std::size_t stride) {
  return convolve(name, channels, window, window / 2, stride, false);
}

chain& chain::batch_norm(const std::string& name) {
  const auto part = [&](const char* role, storage kept) {
    return add_parameter(model_, name + role, {channels()}, kept);
  };
  return append(
      "BatchNormalization", {{"epsilon", 1e-5F}, {"momentum", 0.9F}},
      {part(".weight", storage::trained), part(".bias", storage::trained),
       part(".running_mean", storage::statistic), part(".running_var", storage::statistic)});
}

chain& chain::dense(std::size_t width, const std::string& name) {
  if (dimensions().size() == 3) append("Flatten");
  const auto module = name.empty() ? numbered("dense") : name;
  return append("Gemm", {{"transB", 1}},
                {add_parameter(model_, module + ".weight", {width, dimensions().back()}),
                 add_parameter(model_, module + ".bias", {width})});
}

chain& chain::embedding(const std::string& name, std::size_t tokens, std::size_t width) {
  return append("Gather", {}, {add_parameter(model_, name + ".weight", {tokens, width})});
}

chain& chain::lstm(const std::string& name, std::size_t width) {
  const auto gates = volume({4, width});
  append("LSTM", {{"hidden_size", static_cast<std::int64_t>(width)}},
         {add_parameter(model_, name + ".W", {1, gates, dimensions().back()}),
          add_parameter(model_, name + ".R", {1, gates, width}),
          add_parameter(model_, name + ".B", {1, 2 * gates})});
  record_lstm_module(origin_, model_, model_.operations.back(), name, 0);
  return *this;
}

chain& chain::add(std::size_t other) {
  return from(add_operation(model_, {"", "Add", {{"parameter_first", 0}}, {current_, other}}));
}

chain& chain::concatenate(std::size_t first) {
  return from(add_operation(model_, {"", "Concat", {{"axis", 1}}, {first, current_}}));
}

graph chain::classify(std::size_t classes, const std::string& name) {
  if (classes == 0) throw input_error("model \"{}\" was given no classes", model_.name);
  dense(classes, name);
  model_.classes = classes;
  model_.tensors.back().name = model_.task == task_kind::regression ? "values" : "logits";
  model_.origin = std::make_shared<const model_origin>(origin_);
  lay_out(model_);
  return model_;
}

attribute_map chain::geometry(std::size_t window, std::size_t padding, std::size_t stride) const {
  const auto& size = dimensions();
  const auto side = window - std::min(window, 2 * padding);
  if (std::min(size.at(1), size.at(2)) < side)
    throw input_error(
        "samples of {}x{} are too small for model \"{}\": a {}x{} window meets only {}x{} values; "
        "use larger images, or the model \"mlp\"",
        model_.input.height, model_.input.width, model_.name, side, side, size[1], size[2]);
  return {{"kernel_shape", integer_list(2, static_cast<std::int64_t>(window))},
          {"pads", integer_list(4, static_cast<std::int64_t>(padding))},
          {"strides", integer_list(2, static_cast<std::int64_t>(stride))}};
}

std::string chain::numbered(const char* kind) const {
  return fmt::format("{}{}", kind, layers_ + 1);
}

chain& chain::convolve(const std::string& name, std::size_t channels, std::size_t window,
                       std::size_t padding, std::size_t stride, bool bias) {
  auto attributes = geometry(window, padding, stride);
  attributes.insert({{"dilations", integer_list{1, 1}}, {"group", 1}});
  std::vector parameters{
      add_parameter(model_, name + ".weight", {channels, dimensions().front(), window, window})};
  if (bias) parameters.push_back(add_parameter(model_, name + ".bias", {channels}));
  return append("Conv", std::move(attributes), std::move(parameters));
}

chain& chain::pool(const std::string& type, std::size_t window, std::size_t padding) {
  auto attributes = geometry(window, padding, 2);
  attributes.insert({{"ceil_mode", 0}, {"count_include_pad", 0}});
  return append(type, std::move(attributes));
}

chain& chain::append(const std::string& type, attribute_map attributes,
                     std::vector<std::size_t> parameters) {
  if (!parameters.empty()) ++layers_;
  return from(
      add_operation(model_, {"", type, std::move(attributes), {current_}, std::move(parameters)}));
}

}  // namespace covey
