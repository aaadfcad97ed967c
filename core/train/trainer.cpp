#include "core/train/trainer.hpp"

#include <algorithm>
#include <utility>

#include "core/engine/executor.hpp"
#include "core/maths/random.hpp"
#include "core/maths/sha256.hpp"
#include "core/privacy/secret_random.hpp"
#include "core/sync/timing/running_median.hpp"
#include "core/sync/timing/step_timer.hpp"
#include "core/train/graph_manifest.hpp"
#include "core/train/scoring.hpp"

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

trainer::trainer(const training_settings& settings, trainable_model start, const data_source& data,
                 std::uint32_t rank, std::uint32_t threads)
    : settings_(settings),
      rank_(rank),
      manifest_(manifest_of(start.model)),
      layout_(start.model.layout),
      samples_(data.train.indices.size()),
      target_scale_(data.train.samples->options().table.plan.target_scale),
      tests_(data.test),
      batches_(data.train, settings.batch, settings.seed, rank),
      learner_(make_learner(start.model, settings.batch, static_cast<int>(threads))) {
  std::ranges::copy(start.parameters, learner_->parameters().begin());
  std::ranges::copy(start.statistics, learner_->statistics().begin());
}

std::string trainer::model_hash() const {
  return sha256_hex(std::as_bytes(learner_->parameters()));
}

seconds trainer::time_a_step() {
  layer_hooks none;
  const auto samples = batches_.at(0);
  const auto passes = median_time([&] { learner_->step(samples, 0, none); });
  return settings_.strategy == strategy_kind::sync ? passes : passes + time_an_update();
}

/// The optimiser's, scaled up from a part of the model.
seconds trainer::time_an_update() const {
  const auto size = std::min<std::size_t>(layout_.size(), 1 << 18);
  std::vector<float> parameters(size);
  optimizer trial(settings_.optimizer, size);
  const auto time = median_time([&] {
    trial.begin_step(1);
    trial.update(0, parameters, learner_->gradients().first(size));
  });
  return time * static_cast<double>(layout_.size()) / static_cast<double>(size);
}

training_times trainer::run(std::uint64_t total_steps, session_inbox& inbox, session_outbox& outbox,
                            session_options options, std::optional<worker_state> saved) {
  settings_.optimizer.total_steps = total_steps;
  if (offline_) {
    // The run may have been resumed with another length, on which the rate can depend.
    auto state = std::move(optimizer_->state());
    optimizer_.emplace(settings_.optimizer, layout_.size()).state() = std::move(state);
  } else {
    if (settings_.strategy != strategy_kind::sync) {
      committed_ = optimizer_.emplace(settings_.optimizer, layout_.size()).state();
    }
    store_.emplace(settings_, learner_->parameters(), learner_->gradients(),
                   learner_->statistics());
  }
  slowdown_ = options.slowdown;
  options.samples = samples_;
  options.by_layer = true;
  options.callbacks = this;
  options.offline = offline_;
  const auto sync = make_session(settings_, manifest_, *store_, inbox, outbox, std::move(options));
  session_ = sync.get();
  inbox_ = &inbox;
  if (saved) {
    resumed_ = true;
    committed_.updates = saved->updates;
    sync->restore(*std::exchange(saved, std::nullopt));
    roll_back();
  }

  while (sync->begin_step()) {
    try {
      sync->end_step(settings_.batch, take_step(sync->step()));
    } catch (const step_interrupted&) {
      continue;
    }
  }
  session_ = nullptr;
  offline_ = sync->position();
  store_->drop_correction();
  return {sync->median_step(), sync->profiling_time(), steps_};
}

void trainer::train_offline(const std::function<bool()>& stop) {
  auto& position = offline_.value();
  step_timer timer(1, slowdown_);
  while (position.job_step < settings_.optimizer.total_steps && !stop()) {
    check_loss(take_step(position.job_step + 1), position.own_step + 1);
    timer.lap(activity::backward, 0);
    position.count_step();
  }
}

/// Without lockstep the job's step gives only the rate, and the worker's own picks the batch.
float trainer::take_step(std::uint64_t job_step) {
  if (optimizer_) optimizer_->begin_step(job_step);
  const auto step = settings_.is_auto() ? optimizer_->state().updates : job_step;
  const auto noise = random_stream(settings_.seed, purpose::dropout, rank_, step).next();
  // After a resume, the same batches would give the same updates, and their sum with one worker
  // fewer would give that one away.
  if (steps_++ == 0 && settings_.privacy.secure && (job_step > 1 || resumed_))
    first_batch_ = secret_random()() % UINT32_MAX;
  return learner_->step(batches_.at(first_batch_ + step - 1), noise, *this);
}

void trainer::before_forward(std::size_t layer) {
  if (session_ != nullptr) session_->before_forward(layer);
}

void trainer::after_loss(float loss) {
  if (session_ != nullptr) session_->after_forward(loss * target_scale_ * target_scale_);
}

void trainer::after_backward(std::size_t layer) {
  if (optimizer_) {
    const auto& range = layout_.layers[layer].parameters;
    store_->correct_gradients(range);
    optimizer_->update(range.offset, range.of(learner_->parameters()),
                       range.of(learner_->gradients()));
  }
  if (session_ != nullptr) session_->after_backward(layer);
}

void trainer::commit() {
  if (optimizer_) committed_ = optimizer_->state();
}

void trainer::roll_back() {
  if (optimizer_) optimizer_->state() = committed_;
}

score trainer::evaluate() {
  return score_on(
      *learner_, tests_, settings_.batch, [&] { return inbox_->closed(); },
      rank_resolution::coarse);
}

state_arrays trainer::optimizer_arrays() {
  return {{state_part::first_moment, committed_.first_moment},
          {state_part::second_moment, committed_.second_moment}};
}

}  // namespace covey
