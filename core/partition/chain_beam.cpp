#include "core/partition/chain_beam.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/partition/resource_usage.hpp"

namespace covey {
namespace {

struct chain {
  placement nodes;  ///< Of the layers so far.
  std::vector<bool> unused;
  double room = 0;  ///< The work that the unused nodes can take.
};

/// One more stage for a chain.
struct extension {
  double spare = 0;  ///< The room that is left over if the rest wastes nothing.
  std::size_t parent = 0;
  std::size_t node = 0;
  std::size_t end = 0;
};

class chain_beam {
public:
  chain_beam(const stage_index& index, double period)
      : index_(index), period_(period), usage_(index.problem), last_cut_(index.layers + 1) {
    for (std::size_t cut = 1; cut <= index.layers; ++cut) {
      last_cut_[cut] = can_cut(cut) ? cut : last_cut_[cut - 1];
    }
    chain empty{.unused = std::vector<bool>(index.problem.nodes.size())};
    for (std::size_t rank = 0; rank < index.hosts.size() && rank <= index.problem.max_splits;
         ++rank) {
      empty.unused[index.hosts[rank]] = true;
      empty.room += index.speed[index.hosts[rank]] * period;
    }
    chains_.push_back(empty);
  }

  placement run(std::size_t width, instant deadline) {
    while (!chains_.empty()) {
      std::vector<extension> extensions;
      for (std::size_t parent = 0; parent < chains_.size(); ++parent) {
        if (now() > deadline) return {};
        const auto& nodes = chains_[parent].nodes;
        if (nodes.size() < index_.layers) {
          extend(parent, extensions);
        } else if (resource_usage(index_.problem, nodes).period() <= period_) {
          return nodes;
        }
      }
      keep_best(extensions, width);
    }
    return {};
  }

private:
  bool can_cut(std::size_t cut) const {
    return cut == index_.layers ||
           std::ranges::none_of(index_.needs[cut], [&](const tensor_need& need) {
             const auto& tensor = index_.problem.tensors[need.tensor];
             return !need.to_sink && tensor.from && tensor.bytes > index_.fastest_route * period_;
           });
  }

  /// Adds a stage's transfers, and returns the layer that overloads something, or else `end`.
  std::size_t transfer(const placement& nodes, std::size_t node, std::size_t begin,
                       std::size_t end) {
    const auto& problem = index_.problem;
    for (const auto& need : index_.needs[begin]) {
      if (need.layer >= end) break;
      const auto producer = problem.tensors[need.tensor].from;
      if (need.to_sink) {
        usage_.deliver(need.tensor, node, problem.sink.value_or(node));
      } else {
        usage_.deliver(need.tensor, producer ? nodes[*producer] : problem.source.value_or(node),
                       node);
      }
      if (usage_.period() > period_) return need.layer;
    }
    return end;
  }

  /// The time that the node will spend on sending, if its stage ends at the cut.
  double time_to_send(std::size_t node, std::size_t begin, std::size_t cut) const {
    const double per_byte = index_.problem.nodes[node].seconds_per_byte;
    if (per_byte == 0 || cut == index_.layers) return 0;
    double bytes = 0;
    for (const auto& need : index_.needs[cut]) {
      const auto& tensor = index_.problem.tensors[need.tensor];
      if (!need.to_sink && tensor.from >= begin) bytes += tensor.bytes;
    }
    return bytes * per_byte;
  }

  std::size_t stage_end(const placement& nodes, std::size_t node) {
    const auto begin = nodes.size();
    const auto mark = usage_.mark();
    auto end = last_cut_[index_.longest_stage(node, begin, period_, index_.memory_limit[node])];
    end = last_cut_[transfer(nodes, node, begin, end)];
    const double time = period_ - usage_.node_seconds(node);
    usage_.undo(mark);
    while (end > begin && index_.time(node, begin, end) + time_to_send(node, begin, end) > time) {
      end = last_cut_[end - 1];
    }
    return end;
  }

  void extend(std::size_t parent, std::vector<extension>& extensions) {
    const auto& [nodes, unused, room] = chains_[parent];
    usage_.undo(0);
    for (const auto& [node, first, last] : placed_stages(nodes)) {
      usage_.compute(node, index_.time(node, first, last + 1));
      transfer(nodes, node, first, last + 1);
    }
    for (const auto node : index_.hosts) {
      const auto twin = index_.identical[node];
      if (!unused[node] || (twin && unused[*twin])) continue;
      const auto end = stage_end(nodes, node);
      const double spare = room - index_.speed[node] * period_ - index_.work_after[end];
      if (end > nodes.size() && (spare >= 0 || end == index_.layers)) {
        extensions.push_back({end == index_.layers ? no_limit : spare, parent, node, end});
      }
    }
  }

  /// Of the orders of one set of nodes, only the one that gets furthest is kept.
  void keep_best(std::vector<extension>& extensions, std::size_t width) {
    std::ranges::stable_sort(extensions, std::greater{}, &extension::spare);
    std::set<std::vector<bool>> seen;
    std::vector<chain> kept;
    for (const auto& each : extensions) {
      if (kept.size() == width) break;
      auto next = chains_[each.parent];
      next.unused[each.node] = false;
      if (!seen.insert(next.unused).second) continue;
      next.nodes.resize(each.end, each.node);
      next.room -= index_.speed[each.node] * period_;
      kept.push_back(std::move(next));
    }
    chains_ = std::move(kept);
  }

  const stage_index& index_;
  double period_;
  resource_usage usage_;
  std::vector<std::size_t> last_cut_;  ///< The latest cut up to here whose tensors fit some link.
  std::vector<chain> chains_;
};

}  // namespace

placement beam_search_chain(const stage_index& index, double period, std::size_t width,
                            instant deadline) {
  return chain_beam(index, period).run(width, deadline);
}

}  // namespace covey
