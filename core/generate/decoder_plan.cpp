#include "core/generate/decoder_plan.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <compare>
#include <numeric>

#include "core/error.hpp"
#include "core/generate/decoder_costs.hpp"
#include "core/pipeline/node_memory.hpp"

namespace covey {
namespace {

/// For latency, a further node must gain this much, since predictions are no more precise.
constexpr double least_gain_from_a_node = 1.02;

constexpr std::size_t most_hosts_to_permute = 5;

/// The nodes of the stages, in order.
using chain = std::vector<std::uint32_t>;

struct rating {
  double missing_bytes = HUGE_VAL;
  double seconds_per_token = HUGE_VAL;

  auto operator<=>(const rating&) const = default;
};

stage_lane stages_with(const chain& nodes, const std::vector<std::size_t>& lengths) {
  stage_lane stages;
  for (std::size_t at = 0, first = 0; at < nodes.size(); first += lengths[at++])
    stages.push_back({nodes[at], {first, first + lengths[at] - 1}});
  return stages;
}

/// Decoder layers are alike, so a local search does well: over which nodes take part and in which
/// order, and for each such chain over where its cuts are.
class decoder_planner {
public:
  decoder_planner(const decoder_outline& model, const cluster_figures& figures,
                  const generation_rules& generation)
      : figures_(figures),
        costs_(model, figures, generation),
        layers_(model.chain.layers.size()),
        least_gain_(generation.objective == generation_objective::latency ? least_gain_from_a_node
                                                                          : 1) {
    for (std::uint32_t node = 0; node < figures.nodes.size(); ++node) {
      if (!figures.nodes[node].layer_seconds.empty()) hosts_.push_back(node);
    }
  }

  stage_lane choose(const placement_rules& rules) const {
    if (hosts_.empty()) throw input_error("no node takes layers");
    const auto first_hosts =
        chain(hosts_.begin(),
              hosts_.begin() + std::min(std::ssize(hosts_), static_cast<std::ptrdiff_t>(layers_)));
    switch (rules.kind) {
      case placement_kind::even:
        return in_proportion(first_hosts, std::vector(first_hosts.size(), 1.0));
      case placement_kind::memory:
        return in_proportion(first_hosts, memories_of(first_hosts));
      case placement_kind::cuts:
        return at_cuts(rules.cuts);
      default:
        return search(
            rules.kind == placement_kind::single ? 1 : std::min(rules.max_splits + 1, layers_),
            now() + rules.search_time);
    }
  }

  std::vector<std::uint64_t> memory_of(const stage_lane& stages) const {
    std::vector<std::uint64_t> memory(figures_.nodes.size());
    for (const auto& stage : stages)
      memory[stage.node] += costs_.memory(stage) + (memory[stage.node] == 0 ? idle_memory() : 0);
    return memory;
  }

  double missing_bytes(const stage_lane& stages) const {
    double missing = 0;
    const auto memory = memory_of(stages);
    for (const auto node : hosts_)
      missing += static_cast<double>(
          memory[node] - std::min(memory[node], figures_.nodes[node].memory.value_or(UINT64_MAX)));
    return missing;
  }

  pipeline_plan plan_of(stage_lane stages) const {
    for (auto& stage : stages) stage.time = costs_.token_time(stage);
    const auto predicted = costs_.predict(stages, true);
    const auto& busiest = figures_.nodes[predicted.busiest].name;
    pipeline_plan plan{.lanes = {stages},
                       .lane_rates = {predicted.throughput},
                       .node_memory = memory_of(stages),
                       .throughput = predicted.throughput,
                       .merit = 1 / costs_.objective(costs_.predict(stages, false)),
                       .bottleneck = predicted.busiest == hub ? "this machine's cores"
                                                              : fmt::format("node \"{}\"", busiest),
                       .limiting_nodes = {predicted.busiest},
                       .generation = predicted.rates};
    for (const auto node : hosts_) {
      const stage_lane alone{{node, {0, layers_ - 1}}};
      if (missing_bytes(alone) == 0)
        plan.single_throughput =
            std::max(plan.single_throughput.value_or(0), costs_.predict(alone, true).throughput);
    }
    return plan;
  }

private:
  rating rate(const stage_lane& stages) const {
    return {missing_bytes(stages),
            costs_.objective(costs_.predict(stages, false)) * std::pow(least_gain_, stages.size())};
  }

  std::vector<double> memories_of(const chain& nodes) const {
    std::uint64_t largest = 1;
    for (const auto node : nodes)
      largest = std::max(largest, figures_.nodes[node].memory.value_or(0));
    std::vector<double> memories;
    for (const auto node : nodes)
      memories.push_back(static_cast<double>(figures_.nodes[node].memory.value_or(largest)));
    return memories;
  }

  /// Each stage has a layer at least.
  std::vector<std::size_t> lengths_for(const std::vector<double>& shares) const {
    std::vector<std::size_t> lengths(shares.size(), 1);
    for (auto given = lengths.size(); given < layers_; ++given) {
      const auto fullness = [&](std::size_t at) {
        return static_cast<double>(lengths[at] + 1) / shares[at];
      };
      std::size_t emptiest = 0;
      for (std::size_t at = 1; at < lengths.size(); ++at)
        emptiest = fullness(at) < fullness(emptiest) ? at : emptiest;
      ++lengths[emptiest];
    }
    return lengths;
  }

  stage_lane in_proportion(const chain& nodes, const std::vector<double>& shares) const {
    return stages_with(nodes, lengths_for(shares));
  }

  stage_lane at_cuts(std::vector<std::size_t> cuts) const {
    if (cuts.back() >= layers_)
      throw input_error("infer.placement cuts before layer {}, but the layers are 0 to {}",
                        cuts.back(), layers_ - 1);
    cuts.push_back(layers_);
    std::adjacent_difference(cuts.begin(), cuts.end(), cuts.begin());
    chain nodes;
    while (nodes.size() < std::min(cuts.size(), hosts_.size()))
      nodes.push_back(hosts_[nodes.size()]);
    // After a loss there may be more stages than nodes, and the last then takes the rest.
    cuts[nodes.size() - 1] = std::reduce(cuts.begin() + std::ssize(nodes) - 1, cuts.end());
    return stages_with(nodes, cuts);
  }

  /// Starts in proportion to speed, and moves single layers for as long as that helps.
  stage_lane best_cuts(const chain& nodes) const {
    std::vector<double> speeds;
    for (const auto node : nodes)
      speeds.push_back(1 / costs_.token_time({node, {0, layers_ - 1}}).count());
    auto lengths = lengths_for(speeds);
    auto best = rate(stages_with(nodes, lengths));
    for (bool improved = true; std::exchange(improved, false);) {
      for (std::size_t pair = 0; pair < nodes.size() * nodes.size(); ++pair) {
        auto moved = lengths;
        ++moved[pair % nodes.size()];
        if (--moved[pair / nodes.size()] == 0) continue;
        if (const auto rated = rate(stages_with(nodes, moved)); rated < best) {
          best = rated;
          lengths = std::move(moved);
          improved = true;
        }
      }
    }
    return stages_with(nodes, lengths);
  }

  /// With a node dropped, added, replaced or moved, or with a run of them reversed.
  std::vector<chain> neighbours_of(const chain& nodes, std::size_t most_stages) const {
    std::vector<chain> bases{nodes};
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      auto& fewer = bases.emplace_back(nodes);
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(at));
    }
    std::vector<chain> found;
    for (std::ptrdiff_t first = 0; first < std::ssize(nodes); ++first) {
      for (auto end = first + 3; end <= std::ssize(nodes); ++end) {
        auto& turned = found.emplace_back(nodes);
        std::reverse(turned.begin() + first, turned.begin() + end);
      }
    }
    for (const auto& base : bases) {
      if (!base.empty()) found.push_back(base);
      for (const auto node : hosts_) {
        if (base.size() >= most_stages || std::ranges::count(base, node) > 0) continue;
        for (std::size_t at = base.size() + 1; at-- > 0;) {
          auto& more = found.emplace_back(base);
          more.insert(more.begin() + static_cast<std::ptrdiff_t>(at), node);
        }
      }
    }
    return found;
  }

  stage_lane search(std::size_t most_stages, instant deadline) const {
    chain nodes;
    stage_lane best;
    rating best_rating;
    const auto try_chain = [&](const chain& candidate) {
      auto stages = best_cuts(candidate);
      const auto rated = rate(stages);
      if (!(rated < best_rating)) return false;
      std::tie(nodes, best, best_rating) = std::tuple(candidate, std::move(stages), rated);
      return true;
    };
    // The fastest few, and the largest few, are good places to start from.
    auto fastest = hosts_;
    auto largest = hosts_;
    std::ranges::stable_sort(fastest, {}, [&](auto node) {
      return costs_.token_time({node, {0, layers_ - 1}});
    });
    std::ranges::stable_sort(largest, std::greater(), [&](auto node) {
      return figures_.nodes[node].memory.value_or(UINT64_MAX);
    });
    for (std::ptrdiff_t count = 1; std::cmp_less_equal(count, std::min(most_stages, hosts_.size()));
         ++count) {
      try_chain({fastest.begin(), fastest.begin() + count});
      try_chain({largest.begin(), largest.begin() + count});
    }
    // Slow links can leave the best order of a few nodes with no good neighbour.
    for (auto order = hosts_; order.size() <= most_hosts_to_permute && now() < deadline;) {
      for (auto count = std::min(most_stages, order.size()); count > 0; --count)
        try_chain({order.begin(), order.begin() + static_cast<std::ptrdiff_t>(count)});
      if (!std::ranges::next_permutation(order).found) break;
    }
    for (bool improved = true; std::exchange(improved, false);) {
      for (const auto& candidate : neighbours_of(nodes, most_stages)) {
        if (now() < deadline && try_chain(candidate)) improved = true;
      }
    }
    return best;
  }

  const cluster_figures& figures_;
  decoder_costs costs_;
  std::size_t layers_;
  double least_gain_;
  chain hosts_;
};

}  // namespace

pipeline_plan plan_decoder(const decoder_outline& model, const cluster_figures& figures,
                           const placement_rules& rules, const generation_rules& generation) {
  const decoder_planner planner(model, figures, generation);
  const auto stages = planner.choose(rules);
  if (const auto missing = planner.missing_bytes(stages); missing > 0) {
    const auto cache = generation.concurrency * generation.context *
                       std::reduce(model.cache_bytes.begin(), model.cache_bytes.end());
    throw input_error(
        "the model does not fit: its nodes would need {:.0f} MB more memory in all. The cache "
        "takes {:.0f} MB, for generate.context = {} and generate.concurrency = {}",
        std::ceil(missing / 1e6), static_cast<double>(cache) / 1e6, generation.context,
        generation.concurrency);
  }
  return planner.plan_of(stages);
}

std::optional<pipeline_plan> plan_with_stages(const decoder_outline& model,
                                              const cluster_figures& figures,
                                              const generation_rules& generation,
                                              const stage_lane& stages) {
  if (!is_runnable(model.chain, figures, stages)) return std::nullopt;
  const decoder_planner planner(model, figures, generation);
  return planner.missing_bytes(stages) > 0 ? std::nullopt : std::optional(planner.plan_of(stages));
}

}  // namespace covey
