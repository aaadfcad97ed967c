#include "core/sync/worker/async_exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/error.hpp"
#include "core/maths/kernels.hpp"
#include "core/maths/random.hpp"
#include "core/maths/vector.hpp"

namespace covey {
namespace {

/// Of the correction, in each round. What is lost bounds the harm of a sum that is not quite zero.
constexpr float correction_kept = 0.99F;

/// Each run of entries is added with random signs, at a random rotation. The draws depend on the
/// seed and the block alone, so the sketches of all workers and rounds can be compared.
void add_to_sketch(std::span<const float> values, random_stream random, std::span<float> sketch) {
  std::array<float, update_sketch_size + signed_run> unwrapped{};
  std::array<float, signed_run> padded{};
  for (std::size_t start = 0; start < values.size(); start += signed_run) {
    const auto* run = &values[start];
    if (values.size() - start < signed_run) {
      std::ranges::copy(values.subspan(start), padded.begin());
      run = padded.data();
    }
    sign_words signs;
    for (auto& word : signs) word = static_cast<std::uint32_t>(random.next());
    kernels().add_signed(&unwrapped[random.below(update_sketch_size)], run, signs);
  }
  for (std::size_t at = 0; at < unwrapped.size(); ++at)
    sketch[at % update_sketch_size] += unwrapped[at];
}

/// What the last code left out would make one round look like the next, so a sketch omits it.
std::vector<float> begin_sketch(std::span<float> left_out) {
  std::vector<float> sketch(update_sketch_size);
  add_scaled(sketch, -1, left_out);
  std::ranges::fill(left_out, 0.0F);
  return sketch;
}

}  // namespace

async_exchange::async_exchange(const training_settings& settings, const model_layout& layout,
                               parameter_store& store)
    : layout_(layout),
      seed_(settings.seed),
      shards_(settings.shards),
      blocks_(layout, settings.shards),
      store_(store),
      coder_(blocks_, settings.compression),
      sent_(blocks_.size()),
      drift_(blocks_.largest_tensor()),
      scratch_(max_block_size),
      left_out_(update_sketch_size),
      head_left_out_(update_sketch_size) {
  std::uint32_t next = 0;
  for (const auto& layer : layout.layers) {
    for (const auto& tensor : layer.tensors) {
      const auto count =
          static_cast<std::uint32_t>((tensor.size + max_block_size - 1) / max_block_size);
      tensors_.push_back({next, next + count});
      next += count;
    }
  }
}

std::span<float> async_exchange::drift_of(const tensor_blocks& tensor, std::uint32_t index) {
  return std::span(drift_).subspan((index - tensor.first) * max_block_size,
                                   blocks_[index].range.size);
}

// A store reads a tensor's blocks from the last to the first.

void async_exchange::read_drift(const tensor_blocks& tensor) {
  for (auto index = tensor.end; index-- > tensor.first;) {
    std::ranges::copy(store_.read_update(blocks_[index].range), drift_of(tensor, index).begin());
  }
}

double async_exchange::gradient_norm(const tensor_blocks& tensor) {
  double square = 0;
  for (auto index = tensor.end; index-- > tensor.first;) {
    square += norm_squared(store_.read_gradient(blocks_[index].range));
  }
  return std::sqrt(square);
}

void async_exchange::pack(std::uint32_t bits, bool with_norms, std::uint64_t step,
                          async_report& report) {
  report.sketch = begin_sketch(left_out_);
  if (!with_norms) report.head_sketch = begin_sketch(head_left_out_);
  for (const auto& tensor : tensors_) {
    const bool is_head = !with_norms && &tensor == &tensors_.back();
    double square = 0;
    for (auto index = tensor.end; index-- > tensor.first;) {
      const auto update = store_.read_update(blocks_[index].range);
      square += norm_squared(update);
      if (!std::isfinite(static_cast<float>(square))) {
        throw std::runtime_error(
            fmt::format("layer \"{}\" has turned NaN at step {}; try a lower optimizer.rate",
                        layout_.layers[blocks_[index].layer].name, step));
      }
      const random_stream draws(seed_, purpose::sketch, 1, index);
      add_to_sketch(update, draws, report.sketch);
      if (is_head) add_to_sketch(update, draws, report.head_sketch);
      const auto& packed = sent_[index].emplace(coder_.pack(index, update, bits));
      report.sent_bytes += packed.bytes.size();
      if (bits == exact_bits) continue;
      const auto rest = std::span(scratch_).first(update.size());
      std::ranges::copy(update, rest.begin());
      add_update(packed, -1, rest);
      add_to_sketch(rest, draws, left_out_);
      if (is_head) add_to_sketch(rest, draws, head_left_out_);
    }
    if (!with_norms) continue;
    // A step that a loss scaler has skipped leaves gradients that are not finite.
    const auto gradient = static_cast<float>(gradient_norm(tensor));
    const bool usable = std::isfinite(gradient);
    report.gradient_norms.push_back(usable ? gradient : 0);
    report.update_norms.push_back(usable ? static_cast<float>(std::sqrt(square)) : 0);
  }
  unmerged_ = blocks_.size();
}

void async_exchange::send(round_id round, std::uint64_t steps, session_outbox& outbox) const {
  const update_blocks empty{.round = round, .steps = static_cast<std::uint32_t>(steps)};
  std::vector pending(shards_, empty);
  std::vector<std::size_t> bytes(shards_);
  const auto flush = [&](std::uint32_t shard) {
    bytes[shard] = 0;
    if (!pending[shard].blocks.empty()) outbox.send(shard, std::exchange(pending[shard], empty));
  };
  for (std::uint32_t index = 0; index < blocks_.size(); ++index) {
    const auto shard = blocks_[index].shard;
    bytes[shard] += pending[shard].blocks.emplace_back(sent_[index].value()).bytes.size();
    if (bytes[shard] >= max_blocks_bytes) flush(shard);
  }
  for (std::uint32_t shard = 0; shard < shards_; ++shard) flush(shard);
}

std::uint64_t async_exchange::merge(const round_plan& plan, session_inbox& inbox,
                                    std::optional<float> kept) {
  const auto& details = plan.async.value();
  const bool replaces = details.download != download_kind::change;
  const bool corrects = !replaces && details.correction_gains.size() == tensors_.size();
  std::uint64_t bytes = 0;
  std::vector<packed_block> changes;
  for (std::size_t at = 0; at < tensors_.size(); ++at) {
    const auto& tensor = tensors_[at];
    if (kept > 0) read_drift(tensor);
    changes.clear();
    for (auto index = tensor.first; index < tensor.end; ++index) {
      const auto& change = changes.emplace_back(inbox.wait_for_block(plan.round.number, index));
      if (change.merged && !sent_[index]) throw protocol_error("block {} was never sent", index);
      if (change.merged && kept > 0) add_update(*sent_[index], -1, drift_of(tensor, index));
      store_.move_global(blocks_[index].range, change, replaces);
      bytes += change.bytes.size();
    }
    for (auto index = tensor.first; index < tensor.end && kept; ++index) {
      const auto drift = drift_of(tensor, index);
      if (*kept < 1) kernels().scale(drift.data(), *kept, drift.data(), drift.size());
      store_.write_update(blocks_[index].range, drift);
    }
    for (const auto& change : changes) {
      if (corrects) correct(change.index, change, details, details.correction_gains[at]);
      if (!change.merged) continue;
      sent_[change.index].reset();
      --unmerged_;
    }
  }
  return bytes;
}

/// Where a worker's update exceeds the mean round after round, so does its gradient. The correction
/// grows by that excess until none is left.
void async_exchange::correct(std::uint32_t index, const packed_block& change,
                             const async_plan& plan, float gain) {
  const auto range = blocks_[index].range;
  const auto deviation = std::span(scratch_).first(range.size);
  std::ranges::fill(deviation, 0.0F);
  if (change.merged) add_update(*sent_[index], gain * plan.update_scale, deviation);
  add_update(change, gain * plan.mean_per_change, deviation);  // It has the opposite sign.
  store_.add_correction(range, correction_kept, deviation);
}

void async_exchange::with_global_model(const std::function<void()>& work) {
  std::vector<float> drift(blocks_.parameters());
  for (auto index = blocks_.size(); index-- > 0;) {
    const auto range = blocks_[index].range;
    std::ranges::copy(store_.read_update(range), range.of(std::span(drift)).begin());
  }
  store_.roll_back();
  work();
  for (std::uint32_t index = 0; index < blocks_.size(); ++index) {
    store_.write_update(blocks_[index].range, blocks_[index].range.of(std::span(drift)));
  }
}

}  // namespace covey
