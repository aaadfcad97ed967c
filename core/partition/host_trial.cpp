#include "core/partition/host_trial.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <tuple>

#include "core/partition/link_room.hpp"

namespace covey {
namespace {

/// The states grow as a power of this. Where more tensors cross a cut, the smallest are free.
constexpr std::size_t slot_count = 4;

/// With more choices than this at one layer, the node gets the benefit of the doubt.
constexpr std::size_t most_choices = 400;

enum class tensor_state : std::uint8_t {
  settled,  ///< It has crossed once, or nothing reads it any more.
  made_here,
  made_in_stage,  ///< By the latest stage on another node.
  made_earlier,
};

/// The latest stage on another node. Its bytes to and from this node share one link each way.
struct other_stage {
  double work = 0;
  double received = 0;
  double sent = 0;

  bool within(const other_stage& other) const {
    return work <= other.work && received <= other.received && sent <= other.sent;
  }
};

/// One way to choose, of the layers so far, those that the node runs.
struct choice {
  std::array<tensor_state, slot_count> tensors{};
  bool here = false;  ///< Whether it runs the latest layer.
  std::uint32_t splits = 0;
  link_room::units sent{};
  link_room::units received{};
  double time = 0;
  other_stage stage;

  /// Choices with the same boundary have the same ways to go on.
  auto boundary() const { return std::pair(std::bit_cast<std::uint32_t>(tensors), here); }

  bool spends_no_more_than(const choice& other) const {
    // With a split in hand it can begin a fresh stage, which sheds all but the bytes sent.
    const bool can_shed = splits < other.splits && stage.sent <= other.stage.sent;
    return (can_shed || (splits <= other.splits && stage.within(other.stage))) &&
           link_room::within(sent, other.sent) && link_room::within(received, other.received);
  }
};

void drop_dominated(std::vector<choice>& choices) {
  std::ranges::sort(choices, {}, [](const choice& each) {
    return std::tuple(each.boundary(), each.time, each.splits, each.stage.work);
  });
  auto kept = choices.begin();
  auto alike = choices.begin();
  for (const auto& each : choices) {
    if (alike != kept && alike->boundary() != each.boundary()) alike = kept;
    const auto beats = [&](const choice& quicker) { return quicker.spends_no_more_than(each); };
    if (std::none_of(alike, kept, beats)) *kept++ = each;
  }
  choices.erase(kept, choices.end());
}

/// Dynamic programming over the layers, each of which is on one given node or off it.
class host_trial {
public:
  host_trial(const stage_index& index, const std::vector<layer_slots>& slots, std::size_t node,
             double period)
      : index_(index),
        slots_(slots),
        node_(node),
        period_(period * period_slack),
        out_(index, node, resource_kind::egress, period_),
        in_(index, node, resource_kind::ingress, period_),
        forced_(index.layers) {
    for (const auto peer : index.hosts) {
      if (peer != node) most_stage_work_ = std::max(most_stage_work_, index.speed[peer] * period_);
    }
  }

  /// Makes the node run the layer, and all that tensors too large for its links tie to it.
  void force(std::size_t first) {
    std::vector<std::size_t> waiting{first};
    while (!waiting.empty()) {
      const auto layer = waiting.back();
      waiting.pop_back();
      if (forced_[layer]) continue;
      forced_[layer] = true;
      forced_time_ += index_.allowed_time(node_, layer);
      for (const auto& edge : index_.edges[layer]) {
        if (!(edge.layer > layer ? out_ : in_).carries(edge.bytes)) waiting.push_back(edge.layer);
      }
    }
  }

  /// Without `free_choice`, the node runs only the layers that it is forced to.
  bool may_fit(bool free_choice, instant deadline) const {
    if (forced_time_ > period_) return false;
    std::vector<choice> choices{{.time = forced_time_}, {.here = true, .time = forced_time_}};
    std::vector<choice> next;
    for (std::size_t layer = 0; layer < index_.layers && !choices.empty(); ++layer) {
      next.clear();
      for (const auto& each : choices) branch(each, layer, free_choice, next);
      drop_dominated(next);
      if (next.size() > most_choices || (layer % 16 == 0 && now() > deadline)) return true;
      std::swap(choices, next);
    }
    return !choices.empty();
  }

private:
  static void begin_stage(choice& next, bool here) {
    ++next.splits;
    next.here = here;
    next.stage.work = next.stage.received = 0;
    if (here) return;
    next.stage.sent = 0;
    std::ranges::replace(next.tensors, tensor_state::made_in_stage, tensor_state::made_earlier);
  }

  /// Counts a tensor that leaves or enters the node. False if the links cannot carry it.
  bool transfer(choice& next, tensor_state state, double bytes) const {
    if (bytes > 0) next.time += bytes * index_.problem.nodes[node_].seconds_per_byte;
    if (state == tensor_state::made_here) {
      return out_.add(next.sent, bytes) && out_.carries(next.stage.received += bytes);
    }
    if (state == tensor_state::made_in_stage) next.stage.sent += bytes;
    return in_.add(next.received, bytes) && in_.carries(next.stage.sent);
  }

  /// Adds the layer to the choice's latest stage, and keeps the result if it fits.
  void extend(choice next, std::size_t layer, std::vector<choice>& choices) const {
    if (next.here && !forced_[layer]) next.time += index_.allowed_time(node_, layer);
    if (!next.here) next.stage.work += index_.work_after[layer] - index_.work_after[layer + 1];
    for (const auto& read : slots_[layer].reads) {
      auto& state = next.tensors[read.slot];
      const bool crosses =
          state != tensor_state::settled && (state == tensor_state::made_here) != next.here;
      if (crosses && !transfer(next, state, read.bytes)) return;
      if (crosses || read.last) state = tensor_state::settled;
    }
    for (const auto& made : slots_[layer].makes) {
      next.tensors[made.slot] = next.here ? tensor_state::made_here : tensor_state::made_in_stage;
    }
    if (std::ranges::count(next.tensors, tensor_state::made_in_stage) == 0) next.stage.sent = 0;
    if (next.time <= period_ && next.stage.work <= most_stage_work_) choices.push_back(next);
  }

  void branch(const choice& before, std::size_t layer, bool free_choice,
              std::vector<choice>& choices) const {
    const auto allowed = [&](bool here) { return here == forced_[layer] || (here && free_choice); };
    if (allowed(before.here)) extend(before, layer, choices);
    if (layer == 0 || before.splits == index_.problem.max_splits) return;
    for (const bool here : {false, true}) {
      if (!allowed(here) || (here && before.here)) continue;
      auto next = before;
      begin_stage(next, here);
      extend(next, layer, choices);
    }
  }

  const stage_index& index_;
  const std::vector<layer_slots>& slots_;
  std::size_t node_;
  double period_;
  link_room out_;
  link_room in_;
  std::vector<bool> forced_;
  double forced_time_ = 0;
  double most_stage_work_ = 0;  ///< On the fastest other node.
};

}  // namespace

std::vector<layer_slots> assign_slots(const stage_index& index) {
  auto tensors = index.problem.tensors;
  std::ranges::stable_sort(tensors, std::greater{}, &partition_tensor::bytes);
  std::vector<layer_slots> slots(index.layers);
  std::vector<unsigned> taken_after(index.layers);
  for (auto& tensor : tensors) {
    if (!tensor.from || tensor.to.empty()) continue;
    std::ranges::sort(tensor.to);
    unsigned taken = 0;
    for (auto at = *tensor.from; at < tensor.to.back(); ++at) taken |= taken_after[at];
    const auto slot = static_cast<std::size_t>(std::countr_one(taken));
    if (slot >= slot_count) continue;
    for (auto at = *tensor.from; at < tensor.to.back(); ++at) taken_after[at] |= 1U << slot;
    slots[*tensor.from].makes.push_back({slot, tensor.bytes, false});
    for (const auto layer : tensor.to) {
      slots[layer].reads.push_back({slot, tensor.bytes, layer == tensor.to.back()});
    }
  }
  return slots;
}

bool host_may_fit(const stage_index& index, const std::vector<layer_slots>& slots, std::size_t node,
                  std::size_t layer, double period, instant deadline) {
  if (now() > deadline) return true;
  host_trial trial(index, slots, node, period);
  trial.force(layer);
  return trial.may_fit(false, deadline) || trial.may_fit(true, deadline);
}

}  // namespace covey
