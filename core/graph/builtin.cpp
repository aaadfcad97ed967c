#include "core/graph/builtin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/graph/chain.hpp"

namespace covey {
namespace {

// ReLU and max pooling commute, and pooling first leaves ReLU a quarter of the values.

void lenet5(chain& net, const model_request& /*request*/) {
  net.convolution(6, 5, 2).max_pool().relu();
  net.convolution(16, 5, 0).max_pool().relu();
  net.dense(120).relu().dense(84).relu();
}

void lenet5_tanh(chain& net, const model_request& /*request*/) {
  net.convolution(6, 5, 2).tanh().average_pool();
  net.convolution(16, 5, 0).tanh().average_pool();
  net.dense(120).tanh().dense(84).tanh();
}

void vgg16s(chain& net, const model_request& /*request*/) {
  for (const std::size_t channels : {64, 128, 256})
    net.convolution(channels, 3, 1).relu().convolution(channels, 3, 1).max_pool().relu();
  net.dense(512).relu().dropout(0.5F);
  net.dense(512).relu().dropout(0.5F);
}

void mlp(chain& net, const model_request& request) {
  const std::vector<std::size_t> usual{256, 128};
  for (const auto width : request.hidden.empty() ? usual : request.hidden) net.dense(width).relu();
}

/// ImageNet's stem quarters each side, which leaves too little of a small image. That gets a 3x3
/// window and no pooling, as is usual for CIFAR.
void stem(chain& net, sample_shape input, const std::string& convolution, const std::string& norm) {
  constexpr std::size_t largest_small_side = 64;
  if (std::min(input.height, input.width) <= largest_small_side)
    net.conv_without_bias(convolution, 64, 3).batch_norm(norm).relu();
  else
    net.conv_without_bias(convolution, 64, 7, 2).batch_norm(norm).relu().max_pool(3, 1);
}

void residual_block(chain& net, const std::string& name, std::size_t channels) {
  const auto input = net.current();
  const std::size_t stride = channels == net.channels() ? 1 : 2;
  net.conv_without_bias(name + "conv1", channels, 3, stride).batch_norm(name + "bn1").relu();
  net.conv_without_bias(name + "conv2", channels, 3).batch_norm(name + "bn2");
  const auto residual = net.current();
  net.from(input);
  if (stride > 1)
    net.conv_without_bias(name + "downsample.0", channels, 1, stride)
        .batch_norm(name + "downsample.1");
  net.add(residual).relu();
}

void resnet18(chain& net, const model_request& request) {
  stem(net, request.input, "conv1", "bn1");
  for (std::size_t stage = 1; stage <= 4; ++stage)
    for (const int block : {0, 1})
      residual_block(net, fmt::format("layer{}.{}.", stage, block), std::size_t{32} << stage);
  net.global_average_pool();
}

void dense_layer(chain& net, const std::string& name) {
  constexpr std::size_t growth = 32;
  const auto input = net.current();
  net.batch_norm(name + "norm1").relu().conv_without_bias(name + "conv1", 4 * growth, 1);
  net.batch_norm(name + "norm2").relu().conv_without_bias(name + "conv2", growth, 3);
  net.concatenate(input);
}

void densenet121(chain& net, const model_request& request) {
  constexpr std::array depths{6, 12, 24, 16};
  stem(net, request.input, "features.conv0", "features.norm0");
  for (std::size_t block = 1; block <= depths.size(); ++block) {
    for (int depth = 1; depth <= depths[block - 1]; ++depth)
      dense_layer(net, fmt::format("features.denseblock{}.denselayer{}.", block, depth));
    if (block == depths.size()) break;
    const auto name = fmt::format("features.transition{}.", block);
    net.batch_norm(name + "norm").relu();
    net.conv_without_bias(name + "conv", net.channels() / 2, 1).average_pool();
  }
  net.batch_norm("features.norm5").relu().global_average_pool();
}

void char_lstm(chain& net, const model_request& request) {
  const std::vector<std::size_t> usual{256, 256};
  net.embedding("embedding", request.classes, 64);
  int depth = 0;
  for (const auto width : request.hidden.empty() ? usual : request.hidden)
    net.lstm(fmt::format("lstm{}", ++depth), width);
}

struct builtin_entry {
  std::string_view name;
  void (*add_hidden_layers)(chain&, const model_request&);
  const char* head = "";  ///< The last layer's name. If empty, it is numbered.
  bool reads_text = false;
};

constexpr std::array builtin_entries{
    builtin_entry{"lenet5", lenet5},
    builtin_entry{"lenet5-tanh", lenet5_tanh},
    builtin_entry{"vgg16s", vgg16s},
    builtin_entry{"mlp", mlp},
    builtin_entry{"resnet18", resnet18, "fc"},
    builtin_entry{"densenet121", densenet121, "classifier"},
    builtin_entry{"char-lstm", char_lstm, "head", true},
};

}  // namespace

graph builtin_model(const model_request& request) {
  const auto* found = std::ranges::find(builtin_entries, request.name, &builtin_entry::name);
  if (found == builtin_entries.end())
    throw input_error("unknown model \"{}\"; the built-in ones are {}", request.name,
                      fmt::join(builtin_model_names(), ", "));
  if (request.task == task_kind::next_token && !found->reads_text)
    throw input_error("model \"{}\" cannot predict tokens; use \"char-lstm\"", request.name);
  if (request.task == task_kind::regression && found->reads_text)
    throw input_error("model \"{}\" needs a text as its data", request.name);

  chain net(request.name, request.input, found->reads_text ? task_kind::next_token : request.task);
  found->add_hidden_layers(net, request);
  return net.classify(request.classes, found->head);
}

std::vector<std::string_view> builtin_model_names() {
  std::vector<std::string_view> names;
  names.reserve(builtin_entries.size());
  for (const auto& known : builtin_entries) names.push_back(known.name);
  return names;
}

}  // namespace covey
