#include "core/sync/shard/async_fold.hpp"

#include <stdexcept>
#include <utility>

#include "core/error.hpp"
#include "core/maths/kernels.hpp"
#include "core/maths/vector.hpp"

// With the mean update u, Nesterov's step is m = βm + u and change = -rate (u + βm). `open` takes
// the part that does not depend on u, and `add` the rest.

namespace covey {

async_fold::async_fold(std::size_t blocks, std::span<float> pending, std::span<float> momentum)
    : blocks_(blocks), pending_(pending), momentum_(momentum), update_(max_block_size) {}

void async_fold::open(const shard_plan& plan) {
  if (!plan.step) throw protocol_error("the plan of round {} lacks its step", plan.round.number);
  round_ = plan.round.number;
  step_ = *plan.step;
  kernels().scale(momentum_.data(), step_.momentum, momentum_.data(), momentum_.size());
  add_scaled(pending_, -step_.rate * step_.momentum, momentum_);
  auto earlier = std::exchange(lanes_, {});
  for (const auto& who : plan.members) {
    auto& known = earlier[who.rank];
    if (known.merged.empty() || known.who.incarnation != who.incarnation) {
      known = {.merged = std::vector<bool>(blocks_)};
    }
    known.who = who;
    lanes_.emplace_hint(lanes_.end(), who.rank, std::move(known));
  }
}

const member* async_fold::find(std::uint32_t rank, std::uint32_t incarnation) const {
  const auto found = lanes_.find(rank);
  if (found == lanes_.end() || found->second.who.incarnation != incarnation) return nullptr;
  return &found->second.who;
}

async_fold::added_block async_fold::add(std::uint32_t rank, std::uint64_t version,
                                        std::size_t position, extent place,
                                        const packed_block& block, float factor) {
  auto& from = lanes_.at(rank);
  if (from.merged[position] || version > round_) {
    throw protocol_error("block {} of an update came out of turn", block.index);
  }
  const auto update = std::span(update_).first(place.size);
  std::ranges::fill(update, 0.0F);
  add_update(block, 1, update);
  const auto square = norm_squared(update);
  if (!std::isfinite(square)) throw protocol_error("its update holds NaN or infinity");
  const auto weight = factor * from.who.weight * weight_for_age(round_ - version);
  add_scaled(place.of(pending_), -step_.rate * (1 + step_.momentum) * weight, update);
  // A round without momentum leaves none behind, however long its updates are.
  if (step_.momentum > 0) add_scaled(place.of(momentum_), weight, update);
  from.merged[position] = true;
  return {++from.added % blocks_ == 0, square};
}

packed_block async_fold::commit(std::uint32_t index, extent place, update_coder& coder,
                                std::uint32_t bits, std::span<float> model) {
  const auto change = place.of(pending_);
  if (!all_finite(change)) {
    throw std::runtime_error("the global model has turned NaN; try a lower rate");
  }
  auto block = coder.pack(index, change, bits);
  add_update(block, -1, change);
  // Decoded just as the workers will, so that all hold the same bits.
  add_update(block, 1, place.of(model));
  return block;
}

bool async_fold::take_merged(const member& who, std::size_t position) {
  if (find(who.rank, who.incarnation) == nullptr) return false;
  auto&& flag = lanes_.at(who.rank).merged[position];
  const bool merged = flag;
  flag = false;
  return merged;
}

}  // namespace covey
