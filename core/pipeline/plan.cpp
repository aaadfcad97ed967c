#include "core/pipeline/plan.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>

#include "core/error.hpp"
#include "core/partition/partition.hpp"
#include "core/pipeline/node_memory.hpp"
#include "core/pipeline/problem_of.hpp"

namespace covey {
namespace {

/// A split must gain this much: predictions are no more precise, and one node fails less often.
constexpr double least_gain_from_splitting = 1.03;

/// Each try sets aside the memory that the previous one needed for queues and activations.
constexpr int memory_tries = 8;

stage_lane stages_of(const partition_problem& problem, const placement& nodes) {
  stage_lane stages;
  for (const auto [node, first, last] : placed_stages(nodes)) {
    auto& stage =
        stages.emplace_back(planned_stage{static_cast<std::uint32_t>(node), {first, last}});
    for (auto layer = first; layer <= last; ++layer)
      stage.time += seconds(layer_seconds(problem, layer, node));
  }
  return stages;
}

placement cut_placement(const partition_problem& problem, const std::vector<std::size_t>& cuts) {
  const auto layers = problem.layers.size();
  if (cuts.back() >= layers) {
    throw input_error("infer.placement cuts before layer {}, but the layers are 0 to {}",
                      cuts.back(), layers - 1);
  }
  const auto hosts = hosts_of(problem);
  placement nodes(layers);
  for (std::size_t layer = 0; layer < layers; ++layer) {
    nodes[layer] = hosts[(std::ranges::upper_bound(cuts, layer) - cuts.begin()) % hosts.size()];
  }
  return nodes;
}

[[noreturn]] void refuse_for_memory(double shortfall, std::size_t max_splits) {
  throw input_error(
      "the model fits nowhere: with infer.max_splits = {}, each node would need {:.0f} MB more "
      "memory",
      max_splits, std::ceil(shortfall / 1e6));
}

[[noreturn]] void refuse_whole_model(partition_problem problem) {
  problem.max_splits = 0;
  const auto shortfall = memory_shortfall(problem);
  if (!shortfall) throw input_error("the pins leave no node for the whole model");
  throw input_error("no node can hold the whole model: the largest lacks {:.0f} MB of memory",
                    std::ceil(*shortfall / 1e6));
}

/// Excludes the nodes that lack the memory even for a stage without weights. Throws if all do.
void exclude_small_nodes(partition_problem& problem, bool respects_memory) {
  double most = -no_limit;
  for (const auto& node : problem.nodes) {
    if (node.rate > 0) most = std::max(most, node.memory);
  }
  const auto deficit = respects_memory ? std::max(0.0, -most) : 0;
  for (auto& node : problem.nodes) {
    node.memory += deficit;
    if (node.memory < 0 && respects_memory) {
      node.rate = 0;
      node.layer_seconds.clear();
    }
    node.memory = std::max(0.0, node.memory);
  }
  if (deficit > 0)
    refuse_for_memory(deficit + memory_shortfall(problem).value_or(0), problem.max_splits);
}

placement search(const partition_problem& problem, seconds limit, pipeline_plan& plan) {
  if (const auto shortfall = memory_shortfall(problem); shortfall && *shortfall > 0) {
    refuse_for_memory(*shortfall, problem.max_splits);
  }
  const auto best = best_partition(problem, limit);
  plan.bound = best.bound;
  const auto single = single_placement(problem);
  const bool pays =
      !single || best.throughput > least_gain_from_splitting * cost_of(problem, *single).throughput;
  return pays ? best.nodes : *single;
}

placement choose(const partition_problem& problem, const placement_rules& rules,
                 pipeline_plan& plan) {
  if (rules.kind == placement_kind::optimal) return search(problem, rules.search_time, plan);
  if (rules.kind == placement_kind::even) return even_placement(problem);
  if (rules.kind == placement_kind::memory) return memory_placement(problem);
  if (rules.kind == placement_kind::cuts) return cut_placement(problem, rules.cuts);
  if (const auto single = single_placement(problem)) return *single;
  refuse_whole_model(problem);
}

pipeline_plan plan_stages(const partition_problem& problem, const cluster_figures& figures,
                          const placement_rules& rules) {
  pipeline_plan plan;
  const auto nodes = choose(problem, rules, plan);
  const auto cost = cost_of(problem, nodes);
  if (cost.throughput == 0) {
    throw input_error("the placement cuts where a sequence, a map or a string would have to cross");
  }
  std::vector<std::string> names(figures.nodes.size());
  std::ranges::transform(figures.nodes, names.begin(), &node_figures::name);
  plan.lanes = {stages_of(problem, nodes)};
  plan.lane_rates = {cost.throughput};
  plan.bottleneck = describe(cost.bottleneck, names);
  plan.limiting_nodes = {static_cast<std::uint32_t>(cost.bottleneck.node)};
  if (cost.bottleneck.kind == resource_kind::link)
    plan.limiting_nodes.push_back(cost.bottleneck.peer);
  // An item for each stage and each link to work on, and as many again to absorb jitter.
  const auto stages = plan.lanes.front().size();
  plan.window = rules.fresh_items ? stages + 1 : 3 * stages + 1;
  return plan;
}

pipeline_plan plan_replicas(const partition_problem& problem, const placement_rules& rules) {
  pipeline_plan plan{.window = 0, .bottleneck = "the replicas together"};
  const auto rates = replica_rates(problem);
  for (std::size_t node = 0; node < rates.size(); ++node) {
    if (rates[node] <= 0) continue;
    plan.lanes.push_back(stages_of(problem, placement(problem.layers.size(), node)));
    plan.lane_rates.push_back(rates[node]);
  }
  if (plan.lanes.empty()) refuse_whole_model(problem);
  // The others must be able to go on while the slowest holds the oldest item.
  const auto slowest = std::ranges::min(plan.lane_rates);
  for (const auto rate : plan.lane_rates) {
    const auto share = static_cast<std::size_t>(std::min(64.0, std::ceil(rate / slowest)));
    plan.window += rules.fresh_items ? share : 3 * share;
  }
  return plan;
}

void add_totals(pipeline_plan& plan, const model_outline& model, const cluster_figures& figures) {
  constexpr double most_in_flight = 256;
  plan.throughput = std::accumulate(plan.lane_rates.begin(), plan.lane_rates.end(), 0.0);
  const auto hops = static_cast<double>(plan.lanes.front().size() + 2);
  plan.window += static_cast<std::size_t>(
      std::min(most_in_flight, plan.throughput * hops * figures.round_trip.count() / 2));
  plan.node_memory = node_memory(model, plan, figures);
}

void add_baselines(pipeline_plan& plan, const partition_problem& problem,
                   const placement_rules& rules) {
  const auto single = single_placement(problem);
  if (!single) return;
  plan.single_throughput = cost_of(problem, *single).throughput;
  const auto rates = replica_rates(problem);
  plan.replica_throughput = std::accumulate(rates.begin(), rates.end(), 0.0);
  if (!rules.finds_break_even) return;
  std::vector<double> links;
  for (const auto& row : problem.bandwidth) {
    std::ranges::copy_if(row, std::back_inserter(links), [](double rate) { return rate > 0; });
  }
  std::ranges::sort(links);
  if (const auto factor =
          break_even_factor(problem, rules.search_time, least_gain_from_splitting)) {
    plan.break_even_bytes_per_second = *factor * links[links.size() / 2];
  }
}

pipeline_plan plan_within_memory(const model_outline& model, const cluster_figures& figures,
                                 const placement_rules& rules) {
  auto problem = problem_of(model, figures);
  problem.max_splits = rules.max_splits;
  if (rules.kind == placement_kind::optimal) keep_fusions(problem, model);
  const bool respects_memory = rules.kind == placement_kind::optimal ||
                               rules.kind == placement_kind::single ||
                               rules.kind == placement_kind::replicate;
  exclude_small_nodes(problem, respects_memory);
  for (int tries = 1;; ++tries) {
    auto plan = rules.kind == placement_kind::replicate ? plan_replicas(problem, rules)
                                                        : plan_stages(problem, figures, rules);
    add_totals(plan, model, figures);
    bool fits = true;
    for (std::size_t node = 0; node < figures.nodes.size(); ++node) {
      const auto needed = static_cast<double>(plan.node_memory[node]);
      const auto limit = static_cast<double>(figures.nodes[node].memory.value_or(UINT64_MAX));
      if (needed <= limit) continue;
      if (!respects_memory || tries == memory_tries) {
        throw input_error(
            "this placement needs {:.0f} MB on node \"{}\", {:.0f} MB more than it has",
            needed / 1e6, figures.nodes[node].name, std::ceil((needed - limit) / 1e6));
      }
      fits = false;
      const auto weights = static_cast<double>(weight_memory(model, plan, node));
      problem.nodes[node].memory = std::max(0.0, limit - (needed - weights));
    }
    if (!fits) continue;
    add_baselines(plan, problem, rules);
    return plan;
  }
}

}  // namespace

pipeline_plan make_plan(const model_outline& model, const cluster_figures& figures,
                        const placement_rules& rules) {
  // Every stage brings queues and activations, so fewer may fit where the fastest placements do
  // not.
  const bool may_shrink =
      rules.kind == placement_kind::optimal &&
      std::ranges::any_of(figures.nodes, [](auto& node) { return !!node.memory; });
  std::exception_ptr refusal;
  for (auto fewer = rules;; --fewer.max_splits) {
    try {
      return plan_within_memory(model, figures, fewer);
    } catch (const input_error&) {
      if (!refusal) refusal = std::current_exception();
      if (!may_shrink || fewer.max_splits == 0) std::rethrow_exception(refusal);
    }
  }
}

double throughput_of(const model_outline& model, const cluster_figures& figures,
                     const stage_lane& stages) {
  placement nodes;
  for (const auto& stage : stages) nodes.resize(stage.layers.last + 1, stage.node);
  return cost_of(problem_of(model, figures), nodes).throughput;
}

}  // namespace covey
