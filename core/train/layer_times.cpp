#include "core/train/layer_times.hpp"

#include <algorithm>
#include <utility>

#include "core/engine/executor.hpp"
#include "core/maths/random.hpp"
#include "core/sync/timing/running_median.hpp"

namespace covey {
namespace {

struct layer_clock : layer_hooks {
  explicit layer_clock(std::size_t layers) : forward(layers), backward(layers) {}

  void before_forward(std::size_t layer) override {
    const auto time = lap();
    if (layer > 0) forward[layer - 1].add(time);
  }
  void after_loss(float /*loss*/) override { forward.back().add(lap()); }
  void after_backward(std::size_t layer) override { backward[layer].add(lap()); }

  seconds lap() {
    const auto began = std::exchange(mark, now());
    return mark - began;
  }

  std::vector<running_median> forward;
  std::vector<running_median> backward;
  instant mark;
};

}  // namespace

std::vector<layer_profile> time_layers(const graph& model, std::size_t batch_size, int threads) {
  const auto learner = make_learner(model, batch_size, threads);
  std::ranges::copy(initial_parameters(model, 0), learner->parameters().begin());
  random_stream random(0, purpose::shuffle);
  std::vector<float> inputs(batch_size * model.input.size());
  // An embedding takes only whole numbers, and every one has a token 0.
  if (std::ranges::count(model.operations, "Gather", &operation::type) == 0) {
    std::ranges::generate(inputs, [&] { return static_cast<float>(random.uniform()); });
  }
  const std::vector<std::int32_t> labels(model.task == task_kind::next_token ? inputs.size()
                                                                             : batch_size);

  layer_clock clock(model.layout.layers.size());
  const auto enough = now() + seconds(1);
  for (std::uint64_t step = 0; step < 5 || now() < enough; ++step) {
    learner->step({inputs, labels}, step, clock);
  }
  std::vector<layer_profile> times;
  times.reserve(clock.forward.size());
  for (std::size_t at = 0; at < clock.forward.size(); ++at) {
    times.push_back({.forward = clock.forward[at].value(), .backward = clock.backward[at].value()});
  }
  return times;
}

}  // namespace covey
