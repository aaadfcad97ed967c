#include "core/partition/overload.hpp"

#include <algorithm>
#include <utility>

namespace covey {
namespace {

// The unit of penalty is a node that is over the period by the time of an average layer.

/// For a link or an interface that takes twice the period.
constexpr double link_penalty = 10;

constexpr double excess_split_penalty = 0.4;

/// For any split, so that splits are spare when a move needs them.
constexpr double split_penalty = 0.02;

/// For any excess at all, so that one large excess is better than many small ones.
constexpr double step_penalty = 0.2;

constexpr double weight_decay = 0.8;
constexpr double most_weight = 1000;

/// What cannot be done at all counts as this many periods, so that it can be subtracted again.
constexpr double impossible_periods = 1000;

}  // namespace

double overload::account::penalty(double at) const {
  return at > limit ? weight * (step_penalty + scale * (at - limit)) : 0;
}

overload::overload(const stage_index& index, const layer_groups& groups, const placement& start,
                   double period)
    : index_(index),
      groups_(groups),
      node_count_(index.problem.nodes.size()),
      first_memory_((3 + node_count_) * node_count_),
      splits_(first_memory_ + node_count_),
      longest_charge_(impossible_periods * period),
      accounts_(splits_ + 1) {
  for (const auto layer : groups.first_layer) nodes_.push_back(start[layer]);
  nodes_.push_back(index.problem.source.value_or(0));
  nodes_.push_back(index.problem.sink.value_or(0));
  trial_nodes_ = nodes_;
  index_groups();
  index_flows();

  const auto layers = static_cast<double>(index.layers);
  for (std::size_t id = 0; id < first_memory_; ++id) {
    accounts_[id].scale = id < node_count_ ? layers * index.speed[id] : link_penalty / period;
  }
  for (std::size_t node = 0; node < node_count_; ++node) {
    accounts_[first_memory_ + node] = {.limit = index.memory_limit[node],
                                       .scale = layers / index.memory(0, index.layers)};
  }
  accounts_[splits_] = {.load = static_cast<double>(placed_stages(layer_nodes()).size() - 1),
                        .limit = static_cast<double>(index.problem.max_splits),
                        .scale = excess_split_penalty};
  for (std::size_t group = 0; group < groups.size(); ++group) add_group(group, nodes_[group], 1);
  for (const auto& tensor : flows_) {
    each_charge(tensor, nodes_, [&](std::size_t id, double time) { add(id, time); });
  }
  settle(true);
  set_period(period);
}

void overload::index_groups() {
  times_ = groups_.times(index_);
  for (auto& time : times_) time = std::min(time, longest_charge_);
  memory_.resize(groups_.size());
  neighbours_.resize(groups_.size());
  for (std::size_t layer = 0; layer < index_.layers; ++layer) {
    const auto group = groups_.of_layer[layer];
    memory_[group] += index_.problem.layers[layer].memory;
    if (layer == 0 || groups_.of_layer[layer - 1] == group) continue;
    neighbours_[group].push_back(groups_.of_layer[layer - 1]);
    neighbours_[groups_.of_layer[layer - 1]].push_back(group);
  }
}

void overload::index_flows() {
  const auto& problem = index_.problem;
  flows_of_.resize(nodes_.size());
  for (const auto& tensor : problem.tensors) {
    if (!tensor.from && !problem.source) continue;
    flow next{.from = tensor.from ? groups_.of_layer[*tensor.from] : groups_.size(),
              .bytes = tensor.bytes};
    for (const auto layer : tensor.to) next.to.push_back(groups_.of_layer[layer]);
    if (tensor.is_result && problem.sink) next.to.push_back(groups_.size() + 1);
    std::erase(next.to, next.from);
    if (next.to.empty()) continue;
    flows_of_[next.from].push_back(flows_.size());
    for (const auto group : next.to) flows_of_[group].push_back(flows_.size());
    flows_.push_back(std::move(next));
  }
  for (std::size_t from = 0; from < node_count_; ++from) {
    for (std::size_t to = 0; to < node_count_; ++to) routes_.push_back(route_charges(from, to));
  }
}

std::vector<overload::charge> overload::route_charges(std::size_t from, std::size_t to) const {
  const auto& problem = index_.problem;
  std::vector<charge> charges;
  const auto hop = [&](std::size_t sender, std::size_t receiver) {
    const auto& out = problem.nodes[sender];
    const auto& in = problem.nodes[receiver];
    charges.insert(charges.end(), {{(3 + sender) * node_count_ + receiver,
                                    1 / problem.bandwidth[sender][receiver]},
                                   {node_count_ + sender, 1 / out.interface_bytes_per_second},
                                   {2 * node_count_ + receiver, 1 / in.interface_bytes_per_second},
                                   {sender, out.seconds_per_byte},
                                   {receiver, in.seconds_per_byte}});
  };
  const auto relay = problem.relay;
  if (problem.bandwidth[from][to] == 0 && relay && *relay != from && *relay != to) {
    hop(from, *relay);
    hop(*relay, to);
  } else {
    hop(from, to);
  }
  std::erase_if(charges, [](const charge& each) { return each.seconds_per_byte == 0; });
  return charges;
}

template <class Visit>
void overload::each_charge(const flow& tensor, const std::vector<std::size_t>& nodes,
                           const Visit& visit) const {
  const auto from = nodes[tensor.from];
  for (auto reader = tensor.to.begin(); reader != tensor.to.end(); ++reader) {
    const auto to = nodes[*reader];
    const auto has_it = [&](std::size_t earlier) { return nodes[earlier] == to; };
    if (to == from || std::any_of(tensor.to.begin(), reader, has_it)) continue;
    for (const auto& each : routes_[from * node_count_ + to]) {
      // An empty tensor on a missing link makes NaN, and in this order `min` drops it.
      visit(each.account, std::min(longest_charge_, tensor.bytes * each.seconds_per_byte));
    }
  }
}

void overload::set_period(double period) {
  for (std::size_t id = 0; id < first_memory_; ++id) accounts_[id].limit = period;
  exceeded_ = static_cast<std::size_t>(std::ranges::count_if(accounts_, &account::exceeded));
}

void overload::add(std::size_t id, double amount) {
  auto& changed = accounts_[id];
  if (changed.trial != trial_) touched_.push_back(id);
  changed.trial = trial_;
  changed.pending += amount;
}

void overload::add_group(std::size_t group, std::size_t node, double sign) {
  add(node, sign * times_[group * node_count_ + node]);
  if (index_.memory_binds) add(first_memory_ + node, sign * memory_[group]);
}

void overload::add_move(const group_move& move) {
  const auto before = trial_nodes_[move.group];
  add_group(move.group, before, -1);
  add_group(move.group, move.node, 1);
  int splits = 0;
  for (const auto other : neighbours_[move.group]) {
    splits += (trial_nodes_[other] == before ? 1 : 0) - (trial_nodes_[other] == move.node ? 1 : 0);
  }
  add(splits_, splits);
  trial_nodes_[move.group] = move.node;
}

void overload::settle(bool keep) {
  for (const auto id : touched_) {
    auto& changed = accounts_[id];
    if (keep) {
      exceeded_ -= changed.exceeded() ? 1 : 0;
      changed.load += changed.pending;
      exceeded_ += changed.exceeded() ? 1 : 0;
    }
    changed.pending = 0;
  }
  touched_.clear();
  ++trial_;
}

bool overload::try_moves(std::span<const group_move> moves, double allowed) {
  for (const auto& move : moves) add_move(move);
  for (const auto& move : moves) {
    for (const auto index : flows_of_[move.group]) {
      auto& tensor = flows_[index];
      if (std::exchange(tensor.trial, trial_) == trial_) continue;
      each_charge(tensor, nodes_, [&](std::size_t id, double time) { add(id, -time); });
      each_charge(tensor, trial_nodes_, [&](std::size_t id, double time) { add(id, time); });
    }
  }
  double added = split_penalty * accounts_[splits_].pending;
  for (const auto id : touched_) {
    const auto& changed = accounts_[id];
    added += changed.penalty(changed.load + changed.pending) - changed.penalty(changed.load);
  }
  const bool keep = added <= allowed;
  settle(keep);
  for (const auto& move : moves) {
    nodes_[move.group] = trial_nodes_[move.group] = keep ? move.node : nodes_[move.group];
  }
  return keep;
}

void overload::reweigh(double growth) {
  for (auto& each : accounts_) {
    const double factor = each.exceeded() ? growth : weight_decay;
    each.weight = std::clamp(each.weight * factor, 1.0, most_weight);
  }
}

std::vector<std::size_t> overload::culprits() const {
  std::vector<std::size_t> found;
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    const auto node = nodes_[group];
    if (accounts_[node].exceeded() || accounts_[first_memory_ + node].exceeded()) {
      found.push_back(group);
    }
  }
  for (const auto& tensor : flows_) {
    each_charge(tensor, nodes_, [&](std::size_t id, double) {
      if (!accounts_[id].exceeded()) return;
      found.push_back(tensor.from);
      found.insert(found.end(), tensor.to.begin(), tensor.to.end());
    });
  }
  std::erase_if(found, [&](std::size_t group) { return group >= groups_.size(); });
  return found;
}

placement overload::layer_nodes() const {
  placement nodes;
  nodes.reserve(index_.layers);
  for (const auto group : groups_.of_layer) nodes.push_back(nodes_[group]);
  return nodes;
}

}  // namespace covey
