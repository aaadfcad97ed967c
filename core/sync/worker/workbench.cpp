#include "core/sync/worker/workbench.hpp"

#include <algorithm>

#include "core/engine/executor.hpp"
#include "core/error.hpp"
#include "core/maths/sha256.hpp"
#include "core/sync/timing/running_median.hpp"

namespace covey {

void require_fit(const dataset& samples, const std::string& source, const model_request& model) {
  if (const auto shape = samples.shape(); shape != model.input) {
    throw input_error("{} has images of {}x{}x{}, but the model takes {}x{}x{}", source,
                      shape.channels, shape.height, shape.width, model.input.channels,
                      model.input.height, model.input.width);
  }
  if (samples.classes() > model.classes) {
    throw input_error("{} has {} classes, but the model has {} outputs; set model.classes", source,
                      samples.classes(), model.classes);
  }
}

data_part load_share(const data_assignment& data, const model_request& model) {
  const auto whole = data.holds_out_test ? load_source(data.source, data.split.seed).train
                                         : load_training(data.source);
  require_fit(*whole.samples, data.source, model);
  return split(whole, data.split, data.shares).at(data.share);
}

workbench::workbench(const training_settings& settings, const data_assignment& data,
                     std::uint32_t rank, std::uint32_t threads)
    : workbench(settings, load_share(data, settings.model), rank, threads) {}

workbench::workbench(const training_settings& settings, const data_part& share, std::uint32_t rank,
                     std::uint32_t threads)
    : graph_(builtin_model(settings.model)),
      samples_(share.indices.size()),
      batches_(share, settings.batch, settings.seed, rank),
      learner_(make_learner(graph_, settings.batch, static_cast<int>(threads))) {
  std::ranges::copy(initial_parameters(graph_, settings.seed), learner_->parameters().begin());
}

std::string workbench::model_hash() { return sha256_hex(std::as_bytes(learner_->parameters())); }

seconds workbench::time_a_step() {
  constexpr int most_steps = 9;
  const auto enough = now() + seconds(0.1);
  layer_hooks none;
  running_median times;
  for (int step = 0; step < most_steps && now() < enough; ++step) {
    const auto started = now();
    learner_->step(batches_.at(0), 0, none);
    times.add(now() - started);
  }
  return times.value();
}

}  // namespace covey
