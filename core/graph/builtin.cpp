#include "core/graph/builtin.hpp"

#include <fmt/format.h>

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

struct recipe {
  std::string_view name;
  void (*add_hidden_layers)(chain&, const model_request&);
};

constexpr std::array recipes{
    recipe{"lenet5", lenet5},
    recipe{"lenet5-tanh", lenet5_tanh},
    recipe{"vgg16s", vgg16s},
    recipe{"mlp", mlp},
};

}  // namespace

graph builtin_model(const model_request& request) {
  for (const auto& [name, add_hidden_layers] : recipes) {
    if (name != request.name) continue;
    chain net(request.name, request.input);
    add_hidden_layers(net, request);
    return net.classify(request.classes);
  }
  throw input_error("unknown model \"{}\"; the built-in ones are {}", request.name,
                    fmt::join(builtin_model_names(), ", "));
}

std::vector<std::string_view> builtin_model_names() {
  std::vector<std::string_view> names;
  names.reserve(recipes.size());
  for (const auto& known : recipes) names.push_back(known.name);
  return names;
}

}  // namespace covey
