#include "core/pipeline/plan.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <exception>
#include <numeric>

#include "core/error.hpp"
#include "core/partition/partition.hpp"
#include "core/pipeline/node_memory.hpp"
#include "core/pipeline/rate_model.hpp"

namespace covey {
namespace {

/// A split must gain this much: predictions are no more precise, and one node fails less often.
constexpr double least_gain_from_splitting = 1.03;

/// Each try sets aside the memory that the previous one needed for queues and activations.
constexpr int memory_tries = 8;

/// A tensor's envelope and chunk header.
constexpr double framing_bytes = 120;

bool searches(const placement_rules& rules) {
  return rules.kind == placement_kind::optimal || rules.kind == placement_kind::pipeline;
}

std::size_t layer_named(const model_outline& model, const std::string& pin) {
  const auto named = std::ranges::find(model.layers, pin, &outline_layer::name);
  if (named != model.layers.end()) return named - model.layers.begin();
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(pin.data(), pin.data() + pin.size(), index);
  if (error == std::errc() && *end == 0 && index < model.layers.size()) return index;
  throw input_error(R"(the model has no layer "{}" to pin; they run from 0, "{}", to {}, "{}")",
                    pin, model.layers.front().name, model.layers.size() - 1,
                    model.layers.back().name);
}

void pin_layers(partition_problem& problem, const model_outline& model,
                const cluster_figures& figures) {
  for (std::size_t node = 0; node < figures.nodes.size(); ++node) {
    const auto& given = figures.nodes[node];
    for (const auto& name : given.pins) {
      auto& pin = problem.layers[layer_named(model, name)].pin;
      if (pin.value_or(node) != node)
        throw input_error("layer \"{}\" is pinned to two nodes", name);
      if (given.layer_seconds.empty()) {
        throw input_error(R"(layer "{}" is pinned to "{}", which has left)", name, given.name);
      }
      pin = node;
    }
  }
}

/// An interface's rate is not measured, so it is taken to be that of its fastest link.
double interface_rate(const cluster_figures& figures, std::size_t node) {
  double fastest = 0;
  for (std::size_t peer = 0; peer < figures.nodes.size(); ++peer) {
    fastest = std::max(
        {fastest, figures.bytes_per_second[node][peer], figures.bytes_per_second[peer][node]});
  }
  return fastest > 0 ? fastest : no_limit;
}

/// A node's memory in the problem is what is left for weights. Throws `input_error` for a pin that
/// names no layer, or a node that has left.
partition_problem problem_of(const model_outline& model, const cluster_figures& figures) {
  partition_problem problem{
      .bandwidth = figures.bytes_per_second, .source = figures.source, .sink = hub, .relay = hub};
  for (const auto& layer : model.layers) {
    problem.layers.push_back({layer.flops, static_cast<double>(layer.memory)});
  }
  for (const auto& tensor : model.tensors) {
    const auto bytes = static_cast<double>(tensor.bytes) + framing_bytes;
    problem.tensors.push_back({tensor.from, tensor.to, tensor.can_be_sent ? bytes : no_limit});
  }
  for (const auto output : model.outputs) problem.tensors[output].is_result = true;

  const auto reserve =
      static_cast<double>(idle_memory() + working_memory(model, {0, model.layers.size() - 1}));
  for (std::size_t node = 0; node < figures.nodes.size(); ++node) {
    const auto& given = figures.nodes[node];
    const auto memory = given.memory ? static_cast<double>(*given.memory) - reserve : no_limit;
    problem.nodes.push_back({.rate = given.layer_seconds.empty() ? 0.0 : 1.0,
                             .memory = memory,
                             .layer_seconds = given.layer_seconds,
                             .interface_bytes_per_second = interface_rate(figures, node),
                             .seconds_per_byte = copy_seconds_per_byte});
  }
  pin_layers(problem, model, figures);
  return problem;
}

/// Rules out the cuts that would undo a fusion, which cost more than the layers' times say. With
/// pins it changes nothing, since they may demand such a cut.
void keep_fusions(partition_problem& problem, const model_outline& model) {
  if (std::ranges::any_of(problem.layers, [](const auto& layer) { return !!layer.pin; })) return;
  for (auto& tensor : problem.tensors) {
    const bool to_next_alone = tensor.from && tensor.to == std::vector{*tensor.from + 1};
    if (to_next_alone && !tensor.is_result && model.layers[tensor.to.front()].fused)
      tensor.bytes = no_limit;
  }
}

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

/// Of the best placements with ever fewer stages, each further stage must pay.
placement search(partition_problem problem, const cluster_figures& figures, seconds limit,
                 pipeline_plan& plan) {
  if (const auto shortfall = memory_shortfall(problem); shortfall && *shortfall > 0) {
    refuse_for_memory(*shortfall, problem.max_splits);
  }
  const auto rate = [&](const placement& nodes) {
    return rate_model(problem, figures).of(nodes).value();
  };
  auto found = best_partition(problem, limit);
  plan.bound = found.bound;
  auto best = found.nodes;
  const auto keep_unless_beaten = [&](const placement& simpler) {
    if (rate(best) <= least_gain_from_splitting * rate(simpler)) best = simpler;
  };
  while (placed_stages(found.nodes).size() > 2 &&
         least_gain_from_splitting * rate(found.nodes) < found.throughput) {
    problem.max_splits = placed_stages(found.nodes).size() - 2;
    if (memory_shortfall(problem) != 0) break;
    found = best_partition(problem, limit);
    keep_unless_beaten(found.nodes);
  }
  if (const auto single = single_placement(problem)) keep_unless_beaten(*single);
  return best;
}

placement choose(const partition_problem& problem, const cluster_figures& figures,
                 const placement_rules& rules, pipeline_plan& plan) {
  if (searches(rules)) return search(problem, figures, rules.search_time, plan);
  if (rules.kind == placement_kind::even) return even_placement(problem);
  if (rules.kind == placement_kind::memory) return memory_placement(problem);
  if (rules.kind == placement_kind::cuts) return cut_placement(problem, rules.cuts);
  if (const auto single = single_placement(problem)) return *single;
  refuse_whole_model(problem);
}

pipeline_plan plan_stages(const partition_problem& problem, const cluster_figures& figures,
                          const placement_rules& rules, const placement& nodes,
                          pipeline_plan plan = {}) {
  const auto cost = cost_of(problem, nodes);
  if (cost.throughput == 0) {
    throw input_error("the placement cuts where a sequence, a map or a string would have to cross");
  }
  std::vector<std::string> names(figures.nodes.size());
  std::ranges::transform(figures.nodes, names.begin(), &node_figures::name);
  plan.lanes = {stages_of(problem, nodes)};
  const auto rate = rate_model(problem, figures).of(nodes);
  plan.lane_rates = {rate.value()};
  plan.bottleneck =
      rate.by_cores < rate.by_nodes ? "this machine's cores" : describe(cost.bottleneck, names);
  plan.limiting_nodes = {static_cast<std::uint32_t>(cost.bottleneck.node)};
  if (cost.bottleneck.kind == resource_kind::link)
    plan.limiting_nodes.push_back(cost.bottleneck.peer);
  // An item for each stage and each link to work on, and as many again to absorb jitter.
  const auto stages = plan.lanes.front().size();
  plan.window = rules.fresh_items ? stages + 1 : 3 * stages + 1;
  return plan;
}

pipeline_plan plan_replicas(const partition_problem& problem, const placement_rules& rules,
                            const std::vector<double>& rates) {
  pipeline_plan plan{.window = 0, .bottleneck = "the replicas together"};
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

pipeline_plan plan_by_rules(const partition_problem& problem, const cluster_figures& figures,
                            const placement_rules& rules) {
  const rate_model rates(problem, figures);
  if (rules.kind == placement_kind::replicate)
    return plan_replicas(problem, rules, rates.of_copies(false));
  pipeline_plan searched;
  const auto nodes = choose(problem, figures, rules, searched);
  auto plan = plan_stages(problem, figures, rules, nodes, searched);
  if (rules.kind != placement_kind::optimal) return plan;

  // Copies wait for no other stage, so they win a tie with cuts.
  const auto copies = rates.of_copies(true);
  const auto to_beat =
      plan.lane_rates.front() * (plan.lanes.front().size() > 1 ? 1 : least_gain_from_splitting);
  if (std::ranges::count_if(copies, [](double rate) { return rate > 0; }) < 2 ||
      std::reduce(copies.begin(), copies.end()) < to_beat) {
    return plan;
  }
  return plan_replicas(problem, rules, copies);
}

void add_totals(pipeline_plan& plan, const model_outline& model, const partition_problem& problem,
                const cluster_figures& figures) {
  constexpr double most_in_flight = 256;
  plan.merit = plan.throughput =
      std::accumulate(plan.lane_rates.begin(), plan.lane_rates.end(), 0.0);
  plan.bundle = rate_model(problem, figures).bundle();
  seconds round_trip{};
  for (const auto& row : figures.round_trips)
    round_trip = std::max(round_trip, std::ranges::max(row));
  const auto hops = static_cast<double>(plan.lanes.front().size() + 2);
  const auto messages = plan.throughput / static_cast<double>(plan.bundle);
  plan.window +=
      static_cast<std::size_t>(std::min(most_in_flight, messages * hops * round_trip.count() / 2));
  plan.window *= plan.bundle;
  plan.node_memory = node_memory(model, plan, figures);
}

void add_baselines(pipeline_plan& plan, const partition_problem& problem,
                   const cluster_figures& figures, const placement_rules& rules) {
  const auto single = single_placement(problem);
  if (!single) return;
  const rate_model predicted(problem, figures);
  plan.single_throughput = predicted.of(*single).value();
  const auto rates = predicted.of_copies(false);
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
  if (searches(rules)) keep_fusions(problem, model);
  const bool respects_memory = searches(rules) || rules.kind == placement_kind::single ||
                               rules.kind == placement_kind::replicate;
  exclude_small_nodes(problem, respects_memory);
  for (int tries = 1;; ++tries) {
    auto plan = plan_by_rules(problem, figures, rules);
    add_totals(plan, model, problem, figures);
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
    add_baselines(plan, problem, figures, rules);
    return plan;
  }
}

}  // namespace

pipeline_plan make_plan(const model_outline& model, const cluster_figures& figures,
                        const placement_rules& rules) {
  if (std::ranges::all_of(figures.nodes, [](auto& node) { return node.layer_seconds.empty(); }))
    throw input_error("no node takes layers");
  // Every stage brings queues and activations, so fewer may fit where the fastest placements do
  // not.
  const bool may_shrink = searches(rules) && std::ranges::any_of(figures.nodes, [](auto& node) {
                            return !!node.memory;
                          });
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

bool is_runnable(const model_outline& model, const cluster_figures& figures,
                 const stage_lane& stages) {
  std::size_t next = 0;
  for (const auto& [node, layers, time] : stages) {
    if (node >= figures.nodes.size() || figures.nodes[node].layer_seconds.empty() ||
        layers.last < layers.first || std::exchange(next, layers.last + 1) != layers.first) {
      return false;
    }
  }
  return next == model.layers.size();
}

std::optional<pipeline_plan> plan_with_lanes(const model_outline& model,
                                             const cluster_figures& figures,
                                             const placement_rules& rules,
                                             const std::vector<stage_lane>& lanes) try {
  if (lanes.empty() ||
      !std::ranges::all_of(lanes, [&](auto& lane) { return is_runnable(model, figures, lane); }))
    return {};
  auto problem = problem_of(model, figures);
  for (auto& node : problem.nodes) node.memory = no_limit;
  pipeline_plan plan;
  if (lanes.size() == 1) {
    placement nodes;
    for (const auto& stage : lanes.front()) nodes.resize(stage.layers.last + 1, stage.node);
    plan = plan_stages(problem, figures, rules, nodes);
  } else {
    auto copies = problem;
    for (auto& node : copies.nodes) node.rate = 0;
    for (const auto& lane : lanes) copies.nodes[lane.front().node].rate = 1;
    plan = plan_replicas(copies, rules, rate_model(copies, figures).of_copies(false));
  }
  add_totals(plan, model, problem, figures);
  for (std::size_t node = 0; node < figures.nodes.size(); ++node) {
    if (plan.node_memory[node] > figures.nodes[node].memory.value_or(UINT64_MAX)) return {};
  }
  return plan;
} catch (const input_error&) {
  return std::nullopt;
}

}  // namespace covey
