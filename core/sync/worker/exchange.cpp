#include "core/sync/worker/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/maths/vector.hpp"
#include "core/sync/timing/transfer_planner.hpp"

namespace covey {

exchange::exchange(const training_settings& settings, const model_layout& layout,
                   parameter_store& store, session_inbox& inbox, session_outbox& outbox,
                   step_timer& timer, const site_protection& site, std::uint64_t samples)
    : layout_(layout),
      blocks_(layout, settings.shards),
      store_(store),
      inbox_(inbox),
      outbox_(outbox),
      timer_(timer),
      uplink_(settings.compression, layout.size()),
      privacy_(settings.privacy),
      sends_gradients_(settings.strategy == strategy_kind::sync),
      unpushed_(blocks_.layers()),
      pending_(settings.shards),
      pending_bytes_(settings.shards),
      sizes_(blocks_.layers()) {
  if (privacy_.protects()) protection_.emplace(privacy_, blocks_, uplink_, site, samples);
  follow(first_plan(settings.schedule, blocks_.layers()));
}

void exchange::follow(const transfer_plan& plan) {
  pull_ends_.clear();
  for (const auto layers : plan.forward) {
    pull_ends_.insert(pull_ends_.end(), layers, pull_ends_.size() + layers);
  }
  push_starts_.assign(blocks_.layers(), false);
  auto start = blocks_.layers();
  for (const auto layers : plan.backward) push_starts_[start -= layers] = true;
}

void exchange::begin_round(const round_plan& plan) {
  const bool again = std::exchange(has_round_, true) && plan.round.number == round_.number;
  round_ = plan.round;
  kind_ = plan.kind;
  overflowed_ = false;
  download_waits_ = {};
  if (!again) pulled_ = plan.pull ? 0 : blocks_.layers();
  unpushed_ = blocks_.layers();
}

void exchange::roll_back() {
  pull_all();  // A download holds changes, so none of it may be skipped.
  std::ranges::fill(pending_, update_blocks{});
  std::ranges::fill(pending_bytes_, 0);
}

void exchange::pull(std::size_t layer) {
  if (layer < pulled_) return;
  while (pulled_ < pull_ends_[layer]) pull_layer(pulled_++);
}

void exchange::pull_gradients(const round_plan& plan) {
  round_ = plan.round;
  if (plan.overflow) return;
  uplink_.commit();
  for (std::size_t layer = 0; layer < blocks_.layers(); ++layer) pull_layer(layer, true);
}

void exchange::restore_drift() {
  pull_all();
  for (std::uint32_t index = 0; index < blocks_.size(); ++index)
    store_.write_update(blocks_[index].range, blocks_[index].range.of(residue()));
}

std::span<const float> exchange::read(extent range) {
  return sends_gradients_ && kind_ != round_kind::weights ? store_.read_gradient(range)
                                                          : store_.read_update(range);
}

void exchange::push(std::size_t layer, std::uint64_t step) {
  if (!push_starts_[layer]) return;
  if (protection_ && privacy_.clips()) {
    if (layer > 0 || unpushed_ == 0) return;  // Clipping needs the whole update.
    for (auto index = blocks_.size(); index-- > 0;)
      protection_->measure(read(blocks_[index].range));
  }
  while (unpushed_ > layer) push_layer(--unpushed_, step);
  for (std::uint32_t shard = 0; shard < pending_.size(); ++shard) flush(shard);
}

void exchange::push_zeros() {
  const std::vector<float> zeros(max_block_size);
  for (auto index = blocks_.size(); index-- > 0;) {
    queue(index, std::span(zeros).first(blocks_[index].range.size));
  }
  for (std::uint32_t shard = 0; shard < pending_.size(); ++shard) flush(shard);
}

void exchange::pull_layer(std::size_t layer, bool gradients) {
  sizes_[layer].pull_bytes = 0;
  for (auto index = blocks_.first_of(layer); index < blocks_.first_of(layer + 1); ++index) {
    const auto waited = timer_.waited();
    const auto block =
        timer_.wait_for("the model", [&] { return inbox_.wait_for_block(round_.number, index); });
    download_waits_ += timer_.waited() - waited;
    sizes_[layer].pull_bytes += static_cast<double>(block.bytes.size());
    const auto range = blocks_[index].range;
    gradients ? store_.apply_gradient(range, block) : store_.apply(range, block);
  }
  timer_.lap(activity::unpack, layer);
}

void exchange::push_layer(std::size_t layer, std::uint64_t step) {
  sizes_[layer].push_bytes = 0;
  for (auto index = blocks_.first_of(layer + 1); index-- > blocks_.first_of(layer);) {
    const auto range = blocks_[index].range;
    const auto update = read(range);
    if (all_finite(update)) {
      queue(index, update);
    } else if (kind_ == round_kind::gradients) {
      overflowed_ = true;
      queue(index, std::vector<float>(range.size));
    } else {
      throw std::runtime_error(
          fmt::format("layer \"{}\" has turned NaN at step {}; try a lower optimizer.rate",
                      layout_.layers[layer].name, step));
    }
  }
  timer_.lap(activity::pack, layer);
}

void exchange::queue(std::uint32_t index, std::span<const float> update) {
  const auto& where = blocks_[index];
  const auto& packed = pending_[where.shard].blocks.emplace_back(
      protection_                    ? protection_->pack(index, update)
      : kind_ == round_kind::weights ? pack_dense(index, update)
                                     : uplink_.pack(index, where, update));
  sizes_[where.layer].push_bytes += static_cast<double>(packed.bytes.size());
  pending_bytes_[where.shard] += packed.bytes.size();
  if (pending_bytes_[where.shard] >= max_blocks_bytes) flush(where.shard);
}

void exchange::flush(std::uint32_t shard) {
  if (pending_[shard].blocks.empty()) return;
  pending_[shard].round = round_;
  pending_bytes_[shard] = 0;
  timer_.idle([&] { outbox_.send(shard, std::exchange(pending_[shard], {})); });
}

}  // namespace covey
