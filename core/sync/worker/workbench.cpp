#include "core/sync/worker/workbench.hpp"

#include <algorithm>

#include "core/engine/executor.hpp"
#include "core/maths/sha256.hpp"
#include "core/sync/scoring.hpp"
#include "core/sync/timing/running_median.hpp"

namespace covey {
namespace {

seconds median_time(const std::function<void()>& work) {
  constexpr int most_runs = 9;
  work();  // The first run touches fresh memory.
  const auto enough = now() + seconds(0.1);
  running_median times;
  for (int run = 0; run == 0 || (run < most_runs && now() < enough); ++run) {
    const auto started = now();
    work();
    times.add(now() - started);
  }
  return times.value();
}

}  // namespace

workbench::workbench(const training_settings& settings, trainable_model start,
                     const data_source& data, std::uint32_t rank, std::uint32_t threads)
    : settings_(settings),
      layout_(start.model.layout),
      samples_(data.train.indices.size()),
      tests_(data.test),
      batches_(data.train, settings.batch, settings.seed, rank),
      learner_(make_learner(start.model, settings.batch, static_cast<int>(threads))) {
  std::ranges::copy(start.parameters, learner_->parameters().begin());
  std::ranges::copy(start.statistics, learner_->statistics().begin());
}

std::string workbench::model_hash() { return sha256_hex(std::as_bytes(learner_->parameters())); }

score workbench::test(const std::function<bool()>& cancelled) {
  return score_on(*learner_, tests_, settings_.batch, cancelled);
}

seconds workbench::time_a_step() {
  layer_hooks none;
  const auto samples = batches_.at(0);
  const auto passes = median_time([&] { learner_->step(samples, 0, none); });
  return settings_.strategy == strategy_kind::sync ? passes : passes + time_an_update();
}

/// The optimiser's, scaled up from a part of the model.
seconds workbench::time_an_update() const {
  const auto size = std::min<std::size_t>(layout_.size(), 1 << 18);
  std::vector<float> parameters(size);
  optimizer trial(settings_.optimizer, size);
  const auto time = median_time([&] {
    trial.begin_step(1);
    trial.update(0, parameters, learner_->gradients().first(size));
  });
  return time * static_cast<double>(layout_.size()) / static_cast<double>(size);
}

}  // namespace covey
