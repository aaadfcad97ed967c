#include "core/sync/worker/flat_store.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/maths/kernels.hpp"
#include "core/maths/vector.hpp"
#include "core/sync/block_map.hpp"

namespace covey {

flat_store::flat_store(const training_settings& settings, std::span<float> weights,
                       std::span<float> gradients, std::span<float> statistics)
    : settings_(settings), weights_(weights), gradients_(gradients), statistics_(statistics) {
  if (settings.strategy != strategy_kind::sync || settings.averages_gradients) {
    global_.assign(weights.begin(), weights.end());
    drift_.resize(max_block_size);
  }
  if (settings.strategy == strategy_kind::sync && gradients.size() != weights.size()) {
    throw std::invalid_argument(fmt::format("sync needs gradients for all {} weights, and has {}",
                                            weights.size(), gradients.size()));
  }
}

void flat_store::apply(extent range, const packed_block& change) {
  if (global_.empty()) return apply_download(change, range.of(weights_));
  const auto global = range.of(std::span(global_));
  apply_download(change, global);
  std::ranges::copy(global, range.of(weights_).begin());
}

std::span<const float> flat_store::read_update(extent range) {
  const auto drift = std::span(drift_).first(range.size);
  subtract(range.of(std::span(global_)), range.of(weights_), drift);
  return drift;
}

void flat_store::apply_gradient(extent range, const packed_block& mean) {
  std::ranges::fill(range.of(gradients_), 0.0F);
  apply_download(mean, range.of(gradients_));
}

void flat_store::move_global(extent range, const packed_block& change, bool replaces) {
  const auto global = range.of(std::span(global_));
  replaces ? apply_download(change, global) : add_update(change, 1, global);
}

void flat_store::write_update(extent range, std::span<const float> update) {
  subtract(range.of(std::span(global_)), update, range.of(weights_));
}

void flat_store::add_correction(extent range, float kept, std::span<const float> change) {
  correction_.resize(weights_.size());
  const auto part = range.of(std::span(correction_));
  kernels().scale(part.data(), kept, part.data(), part.size());
  add_scaled(part, 1, change);
}

void flat_store::correct_gradients(extent range) {
  if (!correction_.empty()) add_scaled(range.of(gradients_), -1, range.of(std::span(correction_)));
}

void flat_store::write_statistics(const std::vector<float>& values) {
  std::ranges::copy(values, statistics_.begin());
}

void flat_store::roll_back() { std::ranges::copy(global_, weights_.begin()); }

void flat_store::begin_monitoring(bool reset) {
  if (monitor_ && !reset) return monitor_->begin_round(global_);
  monitor_ = make_monitor(settings_.monitor, global_, settings_.seed);
}

void flat_store::measure_drift(std::span<float> state) {
  monitor_->measure(weights_, global_, state);
}

state_arrays flat_store::monitor_memory() {
  const auto memory = monitor_ ? monitor_->memory() : std::vector<std::span<float>>();
  if (memory.empty()) return {};
  return {{state_part::monitor_model, memory.at(0)}, {state_part::direction, memory.at(1)}};
}

}  // namespace covey
