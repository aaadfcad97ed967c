#include "core/sync/worker/staged_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/monitor/method.hpp"

// A download goes through a tensor's blocks from the first to the last, and an upload the other
// way.

namespace covey {

staged_store::staged_store(const training_settings& settings, const model_manifest& model,
                           staged_tensors& tensors, std::span<float> staging)
    : settings_(settings), tensors_(tensors), staging_(staging) {
  for (const auto& layer : model.layout().layers) {
    extents_.insert(extents_.end(), layer.tensors.begin(), layer.tensors.end());
  }
  const auto largest = std::ranges::max(extents_, {}, &extent::size).size;
  if (largest > staging.size()) {
    throw std::invalid_argument(
        fmt::format("a tensor of {} entries does not fit a buffer of {}", largest, staging.size()));
  }
}

staged_store::place staged_store::locate(extent range) const {
  const auto found = std::ranges::upper_bound(extents_, range.offset, {}, &extent::end);
  return {static_cast<std::size_t>(found - extents_.begin()),
          staging_.subspan(range.offset - found->offset, range.size), range.offset == found->offset,
          range.end() == found->end()};
}

void staged_store::apply(extent range, const packed_block& change) {
  const auto block = locate(range);
  if (block.first) tensors_.read_global(block.tensor);
  apply_download(change, block.staged);
  if (block.last) tensors_.write_global(block.tensor, true);
}

void staged_store::move_global(extent range, const packed_block& change, bool replaces) {
  const auto block = locate(range);
  if (block.first && !replaces) tensors_.read_global(block.tensor);
  replaces ? apply_download(change, block.staged) : add_update(change, 1, block.staged);
  if (block.last) tensors_.write_global(block.tensor, false);
}

void staged_store::write_update(extent range, std::span<const float> update) {
  const auto block = locate(range);
  std::ranges::copy(update, block.staged.begin());
  if (block.last) tensors_.write_update(block.tensor);
}

void staged_store::add_correction(extent range, float kept, std::span<const float> change) {
  const auto block = locate(range);
  std::ranges::copy(change, block.staged.begin());
  if (block.last) tensors_.add_correction(block.tensor, kept);
}

void staged_store::apply_gradient(extent range, const packed_block& mean) {
  const auto block = locate(range);
  std::ranges::fill(block.staged, 0.0F);
  apply_download(mean, block.staged);
  if (block.last) tensors_.write_gradient(block.tensor);
}

std::span<const float> staged_store::read_update(extent range) {
  const auto block = locate(range);
  if (block.last) tensors_.read_update(block.tensor);
  return block.staged;
}

std::span<const float> staged_store::read_gradient(extent range) {
  const auto block = locate(range);
  if (block.last) tensors_.read_gradient(block.tensor);
  return block.staged;
}

/// No checkpoint holds ξ, so a worker's first round is without it.
void staged_store::begin_monitoring(bool reset) {
  const bool first = !std::exchange(monitoring_, true);
  if (settings_.monitor == monitor_kind::linear) return tensors_.begin_monitoring(reset || first);
  if (!first) return;
  origin_ = drift_ = std::vector<float>(extents_.back().end());
  sketch_ = make_monitor(settings_.monitor, origin_, settings_.seed);
}

void staged_store::measure_drift(std::span<float> state) {
  if (!sketch_) {
    const auto [norm_squared, projection] = tensors_.drift_sums();
    state[0] = norm_entry(norm_squared);
    state[1] = static_cast<float>(projection);
    return;
  }
  for (std::size_t tensor = 0; tensor < extents_.size(); ++tensor) {
    tensors_.read_update(tensor);
    const auto range = extents_[tensor].of(std::span(drift_));
    std::ranges::copy(staging_.first(range.size()), range.begin());
  }
  sketch_->measure(drift_, origin_, state);
}

void staged_store::write_statistics(const std::vector<float>& values) {
  if (!values.empty()) tensors_.write_statistics(values);
}

void staged_store::commit_statistics(const std::vector<float>& committed,
                                     const std::vector<float>& own) {
  if (!own.empty()) tensors_.commit_statistics(committed, own);
}

}  // namespace covey
