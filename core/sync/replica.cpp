#include "core/sync/replica.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/maths/random.hpp"
#include "core/maths/vector.hpp"

namespace covey {
namespace {

/// Steps that are left out of the median, while caches fill and plans settle.
constexpr std::uint64_t warm_up_steps = 5;

}  // namespace

replica::replica(const training_settings& settings, const model_layout& layout, std::uint32_t rank,
                 learner& model, batch_source& batches, replica_inbox& inbox,
                 replica_outbox& outbox)
    : settings_(settings),
      layout_(layout),
      blocks_(layout, settings.servers),
      rank_(rank),
      model_(model),
      batches_(batches),
      inbox_(inbox),
      outbox_(outbox),
      scratch_(max_block_size) {
  if (settings.strategy == strategy_kind::sync) return;
  optimizer_.emplace(settings.optimizer, layout.size());
  global_.assign(model.parameters().begin(), model.parameters().end());
}

void replica::run() {
  try {
    for (;;) {
      plan_ = inbox_.wait_for_plan();
      train_round();
    }
  } catch (const run_stopped&) {
    return;
  }
}

void replica::train_round() {
  if (plan_.start != step_) last_start_.reset();  // It sat out some rounds.
  step_ = plan_.start;
  end_ = plan_.limit;
  pulled_ = plan_.pull ? 0 : blocks_.layers();
  unpushed_ = blocks_.layers();
  report_ = {plan_.round};

  while (step_ < end_) take_step();

  if (const auto steps = static_cast<double>(end_ - plan_.start); steps > 0) {
    report_ = {plan_.round, report_.loss / steps, report_.busy / steps, report_.pace / steps};
    send_states();
    push_down_to(0);
  } else {
    pull_through(blocks_.layers());
  }
  outbox_.send(report_);
}

void replica::take_step() {
  ++step_;
  const auto started = now();
  if (last_start_ && step_ > warm_up_steps) step_times_.add(started - *last_start_);
  last_start_ = started;

  if (optimizer_) optimizer_->begin_step(step_);
  const auto noise = random_stream(settings_.seed, purpose::dropout, rank_, step_).next();
  report_.loss += model_.step(batches_.at(step_ - 1), noise, *this);
  const bool monitored = settings_.strategy == strategy_kind::fda;
  if (monitored) watch_variance();
  report_.busy += now() - started;

  if (monitored && step_ < end_ && step_ > plan_.start + plan_.lag) {
    heed(inbox_.wait_for_verdict(plan_.round, step_ - plan_.lag));
  }
  report_.pace += now() - started;
}

void replica::watch_variance() {
  if (step_ == 1) {
    monitor_ = make_monitor(settings_.monitor, global_, settings_.seed);
  } else if (step_ == plan_.start + 1) {
    monitor_->begin_round(global_);
  }
  const auto size = state_size(settings_.monitor);
  if (states_.values.empty()) states_ = {plan_.round, step_};
  states_.values.resize(states_.values.size() + size);
  monitor_->measure(model_.parameters(), global_, std::span(states_.values).last(size));
  if (states_.values.size() >= plan_.state_batch * size) send_states();
}

void replica::heed(const verdict& ruling) {
  if (ruling.synchronise) end_ = ruling.step + plan_.lag;
}

void replica::send_states() {
  if (!states_.values.empty()) outbox_.send(std::exchange(states_, {}));
}

void replica::before_forward(std::size_t /*layer*/) {
  inbox_.throw_if_closed();
  pull_through(blocks_.layers());
}

void replica::after_loss(float loss) {
  if (!std::isfinite(loss)) {
    throw std::runtime_error(fmt::format("the loss is {} at step {}; try a lower optimizer.rate",
                                         std::isnan(loss) ? "NaN" : "infinite", step_));
  }
}

void replica::after_backward(std::size_t layer) {
  inbox_.throw_if_closed();
  if (!optimizer_) return;
  const auto& range = layout_.layers[layer].parameters;
  optimizer_->update(range.offset, range.of(model_.parameters()), range.of(model_.gradients()));
}

void replica::pull_through(std::size_t layers) {
  if (layers <= pulled_) return;
  const auto started = now();
  for (auto index = blocks_.first_of(pulled_); index < blocks_.first_of(layers); ++index) {
    const auto block = inbox_.wait_for_block(plan_.round.number, index);
    const auto& range = blocks_[index].range;
    const auto own = range.of(model_.parameters());
    if (global_.empty()) {
      apply_download(block, own);
    } else {
      apply_download(block, range.of(std::span(global_)));
      std::ranges::copy(range.of(std::span(global_)), own.begin());
    }
  }
  pulled_ = layers;
  report_.busy -= now() - started;
  report_.pace -= now() - started;
}

void replica::push_down_to(std::size_t layer) {
  std::vector<update_run> runs(settings_.servers, {plan_.round});
  std::vector<std::size_t> bytes(settings_.servers);
  for (auto index = blocks_.first_of(unpushed_); index-- > blocks_.first_of(layer);) {
    const auto shard = blocks_[index].shard;
    bytes[shard] += runs[shard].blocks.emplace_back(pack(index)).bytes.size();
    if (bytes[shard] < max_run_bytes) continue;
    outbox_.send(shard, std::exchange(runs[shard], {plan_.round}));
    bytes[shard] = 0;
  }
  for (std::uint32_t shard = 0; shard < runs.size(); ++shard) {
    if (!runs[shard].blocks.empty()) outbox_.send(shard, std::move(runs[shard]));
  }
  unpushed_ = layer;
}

packed_block replica::pack(std::uint32_t index) {
  const auto& range = blocks_[index].range;
  auto update = range.of(model_.gradients());
  if (!global_.empty()) {
    update = std::span(scratch_).first(range.size);
    subtract(range.of(std::span(global_)), range.of(model_.parameters()), update);
  }
  if (!all_finite(update)) {
    throw std::runtime_error(
        fmt::format("layer \"{}\" has turned NaN at step {}; try a lower optimizer.rate",
                    layout_.layers[blocks_[index].layer].name, step_));
  }
  return pack_dense(index, update);
}

}  // namespace covey
