#include "tests/core/engine/reference.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/engine/executor.hpp"
#include "core/maths/random.hpp"

namespace covey::testing {
namespace {

struct image {
  sample_shape shape;
  std::vector<double> values;

  /// Zero outside the image; a coordinate below zero has wrapped round to a large one.
  double at(std::size_t channel, std::size_t y, std::size_t x) const {
    if (y >= shape.height || x >= shape.width) return 0;
    return values[(channel * shape.height + y) * shape.width + x];
  }
};

double output_at(const graph& model, const operation& op, std::span<const double> parameters,
                 const image& in, std::size_t channel, std::size_t y, std::size_t x) {
  if (op.type == "Relu") return std::max(in.at(channel, y, x), 0.0);
  if (op.type == "Tanh") return std::tanh(in.at(channel, y, x));
  if (op.type == "Dropout") return in.at(channel, y, x);
  if (op.type == "Flatten") return in.values[channel];
  if (op.type.ends_with("Pool")) {
    const double a = in.at(channel, 2 * y, 2 * x), b = in.at(channel, 2 * y, 2 * x + 1);
    const double c = in.at(channel, 2 * y + 1, 2 * x), d = in.at(channel, 2 * y + 1, 2 * x + 1);
    return op.type == "MaxPool" ? std::max({a, b, c, d}) : (a + b + c + d) / 4;
  }
  // A dense layer is a 1x1 convolution of a flat input.
  const bool dense = op.type == "Gemm";
  const std::size_t window = dense ? 1 : op.get<integer_list>("kernel_shape")[0];
  const std::size_t pad = dense ? 0 : op.get<integer_list>("pads")[0];
  const auto weights = model.parameters[op.parameters[0]].place.of(parameters);
  double sum = model.parameters[op.parameters[1]].place.of(parameters)[channel];
  auto next = channel * in.shape.channels * window * window;
  for (std::size_t from = 0; from < in.shape.channels; ++from)
    for (std::size_t i = 0; i < window; ++i)
      for (std::size_t j = 0; j < window; ++j)
        sum += weights[next++] * in.at(from, y + i - pad, x + j - pad);
  return sum;
}

std::vector<double> logits_of(const graph& model, std::span<const double> parameters,
                              std::span<const float> sample) {
  image in{model.input, {sample.begin(), sample.end()}};
  for (const auto& op : model.operations) {
    image out{model.tensors[op.output].shape};
    for (std::size_t channel = 0; channel < out.shape.channels; ++channel)
      for (std::size_t y = 0; y < out.shape.height; ++y)
        for (std::size_t x = 0; x < out.shape.width; ++x)
          out.values.push_back(output_at(model, op, parameters, in, channel, y, x));
    in = std::move(out);
  }
  return in.values;
}

}  // namespace

problem::problem(graph structure, std::size_t batch_size)
    : model(std::move(structure)),
      parameters(initial_parameters(model, 1)),
      inputs(batch_size * model.input.size()),
      labels(batch_size) {
  random_stream random(1, purpose::sampling);
  for (float& value : parameters)
    value = value == 0 ? static_cast<float>(random.uniform() - 0.5) / 5 : 1.5F * value;
  for (float& value : inputs) value = static_cast<float>(2 * random.uniform() - 1);
  for (auto& label : labels) label = static_cast<std::int32_t>(random.below(model.classes));
}

batch problem::first(std::size_t count) const {
  return {std::span(inputs).first(count * model.input.size()), std::span(labels).first(count)};
}

std::unique_ptr<learner> problem::start(int threads) const {
  auto fresh = make_learner(model, labels.size(), threads);
  std::ranges::copy(parameters, fresh->parameters().begin());
  return fresh;
}

score reference_score(const graph& model, std::span<const double> parameters,
                      const batch& samples) {
  score total;
  const auto size = model.input.size();
  for (const auto label : samples.labels) {
    const auto logits =
        logits_of(model, parameters, samples.inputs.subspan(total.samples++ * size, size));
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit);
    total.loss += std::log(sum) - logits[label];
    if (logits[label] == std::ranges::max(logits)) ++total.correct;
  }
  return total;
}

}  // namespace covey::testing
