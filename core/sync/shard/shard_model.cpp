#include "core/sync/shard/shard_model.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "core/maths/vector.hpp"
#include "core/sync/timing/transfer_planner.hpp"

namespace covey {
namespace {

void count(std::array<packed_bytes, layer_kinds>& by_kind, const block& where,
           const packed_block& sent) {
  auto& bytes = by_kind[static_cast<std::size_t>(where.kind)];
  bytes.packed += sent.bytes.size();
  bytes.plain += where.range.size * sizeof(float);
}

/// Where gradients are averaged, they alone are compressed, and the weights travel exactly. `auto`
/// packs its own downloads.
training_settings for_weights(training_settings settings) {
  if (settings.averages_gradients || settings.is_auto())
    settings.download = settings.compression.kind = compressor_kind::none;
  return settings;
}

compression_settings download_method(const training_settings& settings, bool used) {
  auto method = settings.compression;
  method.kind = used ? settings.download : compressor_kind::none;
  return method;
}

}  // namespace

std::vector<state_part> shard_parts(const training_settings& settings) {
  std::vector parts{state_part::model};
  if (for_weights(settings).download != compressor_kind::none)
    parts.push_back(state_part::server_model);
  const auto moments = moments_of(server_optimizer(settings).kind);
  if (moments > 0) parts.push_back(state_part::first_moment);
  if (moments > 1) parts.push_back(state_part::second_moment);
  if (settings.is_auto()) parts.push_back(state_part::residue);
  return parts;
}

std::vector<state_blocks> initial_blocks(const block_map& blocks, std::uint32_t shard,
                                         const std::shared_ptr<const std::vector<float>>& model) {
  std::vector<state_blocks> messages;
  for (std::uint32_t index = 0; index < blocks.size(); ++index) {
    if (blocks[index].shard != shard) continue;
    const auto bytes = std::as_bytes(blocks[index].range.of(std::span(*model)));
    messages.push_back({.blocks = {{index, block_format::dense, bytes, model}}});
  }
  return messages;
}

shard_model::shard_model(const training_settings& settings, block_map blocks, std::uint32_t shard,
                         sender send, std::optional<std::uint64_t> resumed_round)
    : blocks_(std::move(blocks)),
      owned_(blocks_of(blocks_, shard)),
      model_(std::make_shared<std::vector<float>>(owned_.back().local.end())),
      staging_(model_->size()),
      optimizer_(server_optimizer(settings), model_->size()),
      downlink_(for_weights(settings), model_),
      gradients_(download_method(settings, settings.averages_gradients), model_->size()),
      fold_(upload_order(), [this](const auto& who, const auto& block) { add(who, block); }),
      coder_(blocks_, download_method(settings, settings.is_auto())),
      outliers_(settings.privacy.secure ? 0 : settings.outlier_ratio,
                settings.strategy == strategy_kind::sync ? 200 : 20),
      first_segments_(first_plan(settings.is_auto() ? schedule_kind::sequential : settings.schedule,
                                 blocks_.layers())
                          .forward),
      parts_(shard_parts(settings)),
      resumed_round_(resumed_round),
      send_(std::move(send)) {
  if (settings.privacy.secure) masked_.emplace(model_->size());
  if (settings.is_auto()) async_.emplace(owned_.size(), staging_, optimizer_.state().first_moment);
}

std::vector<shard_model::owned_block> shard_model::blocks_of(const block_map& blocks,
                                                             std::uint32_t shard) {
  std::vector<owned_block> owned;
  for (std::uint32_t index = 0; index < blocks.size(); ++index) {
    if (blocks[index].shard != shard) continue;
    owned.push_back(
        {index, {owned.empty() ? 0 : owned.back().local.end(), blocks[index].range.size}});
  }
  if (owned.empty()) throw protocol_error("shard {} holds no part of the model", shard);
  return owned;
}

std::vector<std::uint32_t> shard_model::upload_order() const {
  std::vector<std::uint32_t> order(owned_.size());
  std::ranges::transform(owned_, order.rbegin(), &owned_block::index);
  return order;
}

shard_model::recipient& shard_model::recipient_of(std::uint32_t rank) {
  if (rank >= recipients_.size()) recipients_.resize(rank + 1);
  return recipients_[rank];
}

void shard_model::attach(std::uint32_t rank, std::uint32_t incarnation) {
  auto& worker = recipient_of(rank);
  worker.attached = incarnation;
  follow(rank, first_segments_);
  if (worker.owed != incarnation) return;
  for (auto& blocks : std::exchange(worker.unsent, {})) send_(rank, std::move(blocks));
  if (async_) return;
  for (std::size_t at = 0; at < owned_.size(); ++at) {
    queue({.rank = rank, .incarnation = incarnation}, at, whole(owned_[at]));
  }
}

void shard_model::follow(std::uint32_t rank, const segments& forward) {
  if (std::accumulate(forward.begin(), forward.end(), std::size_t{0}) != blocks_.layers()) {
    throw protocol_error("a plan does not cover the model's {} layers", blocks_.layers());
  }
  auto& segment_of = recipient_of(rank).segment_of;
  segment_of.clear();
  for (std::uint32_t at = 0; at < forward.size(); ++at) {
    segment_of.insert(segment_of.end(), forward[at], at);
  }
}

/// A checkpoint or a lost worker's link may still hold blocks of the old model.
void shard_model::own_the_model() {
  if (model_.use_count() > 1) model_ = std::make_shared<std::vector<float>>(*model_);
  std::atomic_thread_fence(std::memory_order_acquire);
}

void shard_model::apply(const shard_plan& plan) {
  if (async_) return apply_async(plan);
  const bool commits = round_ && plan.round.number != round_->number;
  if (commits && !fold_.complete()) {
    throw protocol_error("round {} was committed before every update was in", round_->number);
  }
  if (commits) optimizer_.begin_step(plan.start);
  if (commits && kind_ != round_kind::gradients) own_the_model();
  round_ = plan.round;

  // Each block leaves as soon as it is updated, so the optimiser's time hides behind the transfer.
  for (std::size_t at = 0; at < owned_.size(); ++at) {
    std::optional<packed_block> change;
    std::optional<packed_block> everything;
    if (commits && !plan.overflow) change = commit(owned_[at], plan);
    std::ranges::fill(owned_[at].local.of(std::span(staging_)), 0.0F);
    for (const auto& who : plan.members) {
      if (who.stale && !everything) everything = whole(owned_[at]);
      if (const auto& block = who.stale ? everything : change) queue(who, at, *block);
    }
  }
  if (commits && !plan.overflow && kind_ == round_kind::gradients) gradients_.commit();
  kind_ = plan.kind;
  if (masked_) masked_->open(plan.code.value_or(sum_code{}));
  outliers_.open(members_ = plan.members, true);
  fold_.open(plan.members);
}

void shard_model::apply_async(const shard_plan& plan) {
  const bool commits = std::exchange(round_, plan.round).has_value() && plan.step;
  if (commits) own_the_model();
  drop_spoilt_sum();
  for (std::size_t at = 0; at < owned_.size(); ++at) {
    const auto& [index, place] = owned_[at];
    std::optional<packed_block> change;
    if (commits) change = async_->commit(index, place, coder_, plan.step->bits, *model_);
    for (const auto& who : plan.members) {
      if (who.skipped || !(who.stale || change)) continue;
      auto block = who.stale ? whole(owned_[at]) : *change;
      block.merged = async_->take_merged(who, at);
      queue(who, at, block);
    }
  }
  async_->open(plan);
  outliers_.open(plan.members, false);
}

std::optional<shard_folded> shard_model::fold_async(std::uint32_t rank,
                                                    const update_blocks& update) try {
  const auto* who = async_->find(rank, recipient_of(rank).attached.value_or(0));
  if (who == nullptr) return std::nullopt;  // It has been dropped.
  bool complete = false;
  for (const auto& block : update.blocks) {
    const auto& owned = find(block.index);
    const auto added = async_->add(rank, update.round.number, &owned - owned_.data(), owned.local,
                                   block, outliers_.factor_for(rank));
    complete = added.completes;
    if (outliers_.is_on()) outliers_.add(rank, added.norm_squared / std::max(update.steps, 1U));
    count(traffic_.up, blocks_[block.index], block);
  }
  if (!complete) return std::nullopt;
  outliers_.complete(rank);
  drop_spoilt_sum();
  return shard_folded{round(), traffic_, rank, who->incarnation, outliers_.left_out()};
} catch (const protocol_error& error) {
  throw bad_update(rank, error.what());
}

std::optional<shard_folded> shard_model::fold(std::uint32_t rank, update_blocks update) {
  if (!round_ || update.round.epoch > round_->epoch) {
    early_.emplace_back(rank, std::move(update));
    return std::nullopt;
  }
  if (async_) return fold_async(rank, update);
  if (update.round != round_ || fold_.complete()) return std::nullopt;
  try {
    fold_.receive(rank, std::move(update.blocks));
  } catch (const bad_update&) {
    fold_.discard();
    throw;
  } catch (const protocol_error& error) {
    throw bad_update(rank, error.what());
  }
  if (!fold_.complete()) return std::nullopt;
  for (const auto& who : members_) outliers_.complete(who.rank);
  drop_spoilt_sum();
  return shard_folded{.round = update.round, .traffic = traffic_, .left_out = outliers_.left_out()};
}

/// Keeping each update apart until all are measured would take a model's memory for each worker.
void shard_model::drop_spoilt_sum() {
  if (!outliers_.review()) return;
  std::ranges::fill(staging_, 0.0F);
  if (async_) std::ranges::fill(optimizer_.state().first_moment, 0.0F);
}

void shard_model::catch_up(const std::function<void(const shard_folded&)>& answer) {
  // One at a time, so that the rest stay held if one is refused.
  for (auto left = early_.size(); left > 0; --left) {
    auto [rank, update] = std::move(early_.front());
    early_.pop_front();
    if (auto folded = fold(rank, std::move(update))) answer(*folded);
  }
}

std::vector<std::vector<packed_block>> shard_model::batches_of(
    std::span<const float> values) const {
  std::vector<std::vector<packed_block>> runs;
  auto bytes = max_blocks_bytes;
  for (const auto& block : owned_) {
    if (bytes >= max_blocks_bytes) {
      runs.emplace_back();
      bytes = 0;
    }
    const bool is_global = values.data() == downlink_.shared().data();
    runs.back().push_back(is_global ? whole(block)
                                    : pack_dense(block.index, block.local.of(values)));
    bytes += runs.back().back().bytes.size();
  }
  return runs;
}

std::vector<snapshot_blocks> shard_model::snapshot() const {
  std::vector<snapshot_blocks> runs;
  for (auto& blocks : batches_of(downlink_.shared())) {
    runs.push_back({round().number, std::move(blocks), traffic_});
  }
  return runs;
}

std::span<float> shard_model::array_of(state_part part) {
  if (std::ranges::find(parts_, part) == parts_.end()) {
    throw protocol_error("a checkpoint has array {}, which this job does not use",
                         static_cast<int>(part));
  }
  if (part == state_part::residue) return staging_;
  if (part == state_part::first_moment) return optimizer_.state().first_moment;
  if (part == state_part::second_moment) return optimizer_.state().second_moment;
  return part == state_part::model && !downlink_.copy().empty() ? downlink_.copy() : *model_;
}

std::vector<state_blocks> shard_model::save(std::uint64_t stamp) {
  std::vector<state_blocks> runs;
  for (const auto part : parts_) {
    for (auto& blocks : batches_of(array_of(part))) {
      runs.push_back({stamp, part, std::move(blocks), traffic_});
    }
  }
  return runs;
}

bool shard_model::load(const state_blocks& state) {
  if (round_) throw protocol_error("a starting state came in round {}", round_->number);
  for (const auto& block : state.blocks) {
    apply_download(block, find(block.index).local.of(array_of(state.part)));
  }
  loaded_ += state.blocks.size();
  if (loaded_ < (resumed_round_ ? parts_.size() : 1) * owned_.size()) return false;
  optimizer_.state().updates = resumed_round_.value_or(0);
  // At the start, and under an exact download, the two models are equal, and only one was sent.
  if (!resumed_round_ || std::ranges::count(parts_, state_part::server_model) == 0) {
    std::ranges::copy(downlink_.copy(), model_->begin());
  }
  return true;
}

const shard_model::owned_block& shard_model::find(std::uint32_t index) const {
  const auto found = std::ranges::lower_bound(owned_, index, {}, &owned_block::index);
  if (found == owned_.end() || found->index != index) {
    throw protocol_error("block {} belongs to another shard", index);
  }
  return *found;
}

void shard_model::add(const member& who, const packed_block& block) {
  const auto place = find(block.index).local;
  const auto sum = place.of(std::span(staging_));
  try {
    if (masked_) {
      masked_->add(place, block);
      return count(traffic_.up, blocks_[block.index], block);
    }
    add_update(block, who.weight * outliers_.factor_for(who.rank), sum);
    if (outliers_.is_on() && kind_ != round_kind::weights)
      outliers_.add(who.rank, update_norm_squared(block, sum.size()));
  } catch (const protocol_error& error) {
    throw bad_update(who.rank, error.what());
  }
  if (!all_finite(sum)) throw bad_update(who.rank, "its update holds NaN or infinity");
  count(traffic_.up, blocks_[block.index], block);
}

packed_block shard_model::commit(const owned_block& block, const shard_plan& plan) {
  if (kind_ == round_kind::gradients) {
    return gradients_.pack(block.index, {.range = block.local, .kind = blocks_[block.index].kind},
                           block.local.of(std::span(staging_)));
  }
  if (masked_ && plan.unmasks)
    masked_->unmask(block.index, block.local, *plan.unmasks, block.local.of(std::span(staging_)));
  downlink_.remember(block.local);
  optimizer_.update(block.local.offset, block.local.of(std::span(*model_)),
                    block.local.of(std::span(staging_)));
  return downlink_.pack(block.index, blocks_[block.index].kind, block.local,
                        masked_ ? std::optional(masked_->code()) : std::nullopt);
}

packed_block shard_model::whole(const owned_block& block) const {
  return downlink_.whole(block.index, block.local);
}

void shard_model::queue(const member& who, std::size_t position, const packed_block& block) {
  auto& worker = recipient_of(who.rank);
  const bool attached = worker.attached == who.incarnation;
  if (!attached && std::exchange(worker.owed, who.incarnation) != who.incarnation) {
    worker.unsent.clear();
    if (async_) follow(who.rank, first_segments_);
  }
  if (!attached && !async_) return;
  count(traffic_.down, blocks_[block.index], block);
  worker.pending.blocks.push_back(block);
  worker.pending_bytes += block.bytes.size();
  const auto segment = [&](std::size_t at) {
    return worker.segment_of[blocks_[owned_[at].index].layer];
  };
  const bool goes_on = position + 1 < owned_.size() && segment(position + 1) == segment(position);
  if (goes_on && worker.pending_bytes < max_blocks_bytes) return;
  worker.pending.round = round().number;
  worker.pending_bytes = 0;
  auto blocks = std::exchange(worker.pending, {});
  attached ? send_(who.rank, std::move(blocks)) : worker.unsent.push_back(std::move(blocks));
}

}  // namespace covey
