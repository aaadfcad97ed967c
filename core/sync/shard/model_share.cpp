#include "core/sync/shard/model_share.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.hpp"
#include "core/sync/timing/plan_keeper.hpp"

namespace covey {
namespace {

void count(std::array<tally, layer_kinds>& by_kind, const block& where, const packed_block& sent) {
  auto& bytes = by_kind[static_cast<std::size_t>(where.kind)];
  bytes.packed += sent.bytes.size();
  bytes.plain += where.range.size * sizeof(float);
}

}  // namespace

model_share::model_share(const training_settings& settings, block_map blocks, std::uint32_t shard,
                         std::span<const float> initial, std::uint32_t workers, sender send)
    : blocks_(std::move(blocks)),
      owned_(blocks_of(blocks_, shard)),
      model_(gather(initial)),
      staging_(model_.size()),
      optimizer_(server_optimizer(settings), model_.size()),
      downlink_(settings, model_),
      fold_(upload_order(), [this](const auto& who, const auto& block) { add(who, block); }),
      recipients_(workers),
      send_(std::move(send)) {
  const auto plan = first_plan(settings.schedule, blocks_.layers());
  for (std::uint32_t rank = 0; rank < workers; ++rank) follow(rank, plan.forward);
}

std::vector<float> model_share::gather(std::span<const float> whole) const {
  std::vector<float> share(owned_.back().local.end());
  for (const auto& block : owned_) {
    std::ranges::copy(blocks_[block.index].range.of(whole),
                      block.local.of(std::span(share)).begin());
  }
  return share;
}

std::vector<model_share::owned_block> model_share::blocks_of(const block_map& blocks,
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

std::vector<std::uint32_t> model_share::upload_order() const {
  std::vector<std::uint32_t> order(owned_.size());
  std::ranges::transform(owned_, order.rbegin(), &owned_block::index);
  return order;
}

void model_share::attach(std::uint32_t rank) {
  auto& worker = recipients_.at(rank);
  worker.attached = true;
  if (!std::exchange(worker.owed, false)) return;
  for (std::size_t at = 0; at < owned_.size(); ++at) queue(rank, at, whole(owned_[at]));
}

void model_share::follow(std::uint32_t rank, const segments& forward) {
  if (std::accumulate(forward.begin(), forward.end(), std::size_t{0}) != blocks_.layers()) {
    throw protocol_error("a plan does not cover the model's {} layers", blocks_.layers());
  }
  auto& segment_of = recipients_.at(rank).segment_of;
  segment_of.clear();
  for (std::uint32_t at = 0; at < forward.size(); ++at) {
    segment_of.insert(segment_of.end(), forward[at], at);
  }
}

void model_share::obey(const shard_order& order) {
  const bool commits = round_ && order.round.number != round_->number;
  if (commits && !fold_.complete()) throw protocol_error("a commit came before every update");
  if (commits) optimizer_.begin_step(order.start);
  round_ = order.round;

  // Each block leaves as soon as it is updated, so the optimiser's time hides behind the transfer.
  for (std::size_t at = 0; at < owned_.size(); ++at) {
    std::optional<packed_block> change;
    std::optional<packed_block> everything;
    if (commits) change = commit(owned_[at]);
    std::ranges::fill(owned_[at].local.of(std::span(staging_)), 0.0F);
    for (const auto& who : order.members) {
      if (who.stale && !everything) everything = whole(owned_[at]);
      if (const auto& block = who.stale ? everything : change) queue(who.rank, at, *block);
    }
  }
  fold_.open(order.members);
}

std::optional<share_folded> model_share::fold(std::uint32_t rank, update_run update) {
  if (update.round != round_ || fold_.complete()) return std::nullopt;
  fold_.receive(rank, std::move(update.blocks));
  if (!fold_.complete()) return std::nullopt;
  return share_folded{update.round, traffic_};
}

std::vector<snapshot_run> model_share::snapshot() const {
  std::vector<snapshot_run> runs;
  auto bytes = max_run_bytes;
  for (const auto& block : owned_) {
    if (bytes >= max_run_bytes) {
      runs.push_back({round_.value_or(round_id{}).number, {}, traffic_});
      bytes = 0;
    }
    bytes += runs.back().blocks.emplace_back(whole(block)).bytes.size();
  }
  return runs;
}

void model_share::add(const member& who, const packed_block& block) {
  const auto& owned = *std::ranges::lower_bound(owned_, block.index, {}, &owned_block::index);
  add_update(block, who.weight, owned.local.of(std::span(staging_)));
  count(traffic_.up, blocks_[block.index], block);
}

packed_block model_share::commit(const owned_block& block) {
  downlink_.remember(block.local);
  optimizer_.update(block.local.offset, block.local.of(std::span(model_)),
                    block.local.of(std::span(staging_)));
  return downlink_.pack(block.index, blocks_[block.index].kind, block.local);
}

packed_block model_share::whole(const owned_block& block) const {
  return pack_dense(block.index, block.local.of(downlink_.shared()));
}

void model_share::queue(std::uint32_t rank, std::size_t position, const packed_block& block) {
  auto& worker = recipients_.at(rank);
  if (!worker.attached) {
    worker.owed = true;
    return;
  }
  count(traffic_.down, blocks_[block.index], block);
  worker.pending.blocks.push_back(block);
  worker.pending_bytes += block.bytes.size();
  const auto segment = [&](std::size_t at) {
    return worker.segment_of[blocks_[owned_[at].index].layer];
  };
  const bool goes_on = position + 1 < owned_.size() && segment(position + 1) == segment(position);
  if (goes_on && worker.pending_bytes < max_run_bytes) return;
  worker.pending.round = round_.value_or(round_id{}).number;
  worker.pending_bytes = 0;
  send_(rank, std::exchange(worker.pending, {}));
}

}  // namespace covey
