#include "core/partition/partial_placement.hpp"

#include <utility>

namespace covey {

partial_placement::partial_placement(const stage_index& index, const layer_groups& groups,
                                     double period)
    : problem_(index.problem),
      count_(problem_.nodes.size()),
      times_(groups.times(index)),
      edges_(groups.size()),
      nodes_(groups.size(), unplaced),
      depths_(groups.size()),
      marks_(groups.size()),
      budgets_(count_, {period}),
      delivered_(problem_.tensors.size() * count_) {
  for (const auto& rates : index.route_rate) {
    for (const double rate : rates) budgets_.push_back({rate * period});
  }
  for (std::size_t id = 0; id < problem_.tensors.size(); ++id) add_edges(groups, id);
}

bool partial_placement::fits(std::size_t group, std::size_t node, depth_set& blame) {
  if (const double time = times_[group * count_ + node]; time > budgets_[node].left) {
    if (time != no_limit) blame |= budgets_[node].users;
    return false;
  }
  const auto mark = history_.size();
  const auto* full = send_tensors(group, node, {});
  if (full != nullptr) blame |= full->users;
  undo(mark);
  return full == nullptr;
}

void partial_placement::place(std::size_t group, std::size_t node, std::size_t depth) {
  marks_[group] = history_.size();
  depths_[group] = depth_set().set(depth);
  spend(node, times_[group * count_ + node], depths_[group], std::nullopt);
  send_tensors(group, node, depths_[group]);
  nodes_[group] = node;
}

void partial_placement::remove(std::size_t group) {
  nodes_[group] = unplaced;
  undo(marks_[group]);
}

void partial_placement::add_edges(const layer_groups& groups, std::size_t id) {
  const auto& tensor = problem_.tensors[id];
  if (!tensor.from) return;
  const auto from = groups.of_layer[*tensor.from];
  for (const auto layer : tensor.to) {
    const auto to = groups.of_layer[layer];
    if (to == from) continue;
    edges_[from].push_back({to, id, true});
    edges_[to].push_back({from, id, false});
  }
}

void partial_placement::spend(std::size_t id, double amount, const depth_set& users,
                              std::optional<std::size_t> delivery) {
  history_.push_back({id, budgets_[id], delivery});
  budgets_[id].left -= amount;
  budgets_[id].users |= users;
  if (delivery) delivered_[*delivery] = true;
}

/// Stops at the first route that it overloads, and returns it.
const partial_placement::budget* partial_placement::send_tensors(std::size_t group,
                                                                 std::size_t node,
                                                                 const depth_set& self) {
  for (const auto& edge : edges_[group]) {
    const auto peer = nodes_[edge.other];
    if (peer == unplaced || peer == node) continue;
    const auto [from, to] = edge.outgoing ? std::pair(node, peer) : std::pair(peer, node);
    const auto delivery = edge.tensor * count_ + to;
    if (delivered_[delivery]) continue;
    const auto route = (1 + from) * count_ + to;
    spend(route, problem_.tensors[edge.tensor].bytes, self | depths_[edge.other], delivery);
    if (budgets_[route].left < 0) return &budgets_[route];
  }
  return nullptr;
}

void partial_placement::undo(std::size_t mark) {
  for (; history_.size() > mark; history_.pop_back()) {
    const auto& last = history_.back();
    budgets_[last.id] = last.before;
    if (last.delivery) delivered_[*last.delivery] = false;
  }
}

}  // namespace covey
