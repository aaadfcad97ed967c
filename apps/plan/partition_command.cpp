#include "apps/plan/partition_command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <stdexcept>

#include "apps/plan/partition_file.hpp"
#include "core/error.hpp"
#include "core/partition/partition.hpp"

namespace covey {
namespace {

constexpr double default_seconds = 10;

std::string plan_json(const partition& plan) {
  const auto number = [](double value) {
    return std::isfinite(value) ? fmt::format("{}", value) : "null";
  };
  return fmt::format(
      R"({{"placement": [{}], "throughput": {}, "bound": {}, "optimal": {}, "visited": {}}})"
      "\n",
      fmt::join(plan.nodes, ", "), number(plan.throughput), number(plan.bound), plan.optimal,
      plan.visited);
}

std::string stage_table(const partition_problem& problem, const partition& plan) {
  const auto row = [](const auto&... cells) {
    return fmt::format("{:<12} {:>4} {:>10} {:>10}\n", cells...);
  };
  auto table = row("layers", "node", "seconds", "memory");
  for (const auto& [node, first, last] : placed_stages(plan.nodes)) {
    double time = 0;
    double memory = 0;
    for (auto layer = first; layer <= last; ++layer) {
      time += layer_seconds(problem, layer, node);
      memory += problem.layers[layer].memory;
    }
    table += row(first == last ? fmt::to_string(first) : fmt::format("{}-{}", first, last), node,
                 fmt::format("{:.4g}", time), fmt::format("{:.4g}", memory));
  }
  return table;
}

std::string proof(const partition& plan) {
  if (plan.optimal) return "proven optimal";
  return fmt::format("none exceeds {:.4g} ({:.2f}% more)", plan.bound,
                     100 * (plan.bound / plan.throughput - 1));
}

std::string gain(const partition_problem& problem, const partition& plan) {
  const auto single = single_placement(problem);
  if (!single) return "no single node can run the model";
  if (placed_stages(plan.nodes).size() == 1) return "none; the best single node is the plan";
  const double alone = cost_of(problem, *single).throughput;
  return fmt::format("{:.2f} times the best single node (node {}, {:.4g} items/s)",
                     plan.throughput / alone, single->front(), alone);
}

std::string break_even(const partition_problem& problem, seconds limit) {
  if (!single_placement(problem)) return "the model must be split at any bandwidth";
  const auto factor = break_even_factor(problem, limit);
  if (!factor) return "splitting pays at no bandwidth";
  if (*factor == 0) return "splitting pays at any bandwidth";
  double fastest = 0;
  for (const auto& links : problem.bandwidth) fastest = std::max(fastest, std::ranges::max(links));
  return fmt::format(
      "splitting stops paying below {:.3g} times these bandwidths,\n"
      "            where the fastest link has {:.3g} bytes/s",
      *factor, *factor * fastest);
}

std::string plan_report(const partition_problem& problem, const partition& plan, seconds limit) {
  auto report = stage_table(problem, plan) + "\n";
  if (plan.throughput == no_limit)
    return report + "throughput  unlimited, since nothing takes time\n";
  report += fmt::format(
      "throughput  {:.4g} items/s; {}\nbottleneck  {}\ngain        {}\nbreak-even  {}\n",
      plan.throughput, proof(plan), describe(cost_of(problem, plan.nodes).bottleneck, {}),
      gain(problem, plan), break_even(problem, limit));
  const auto copies = replica_rates(problem);
  if (const double rate = std::reduce(copies.begin(), copies.end());
      rate > 1.001 * plan.throughput) {
    report += fmt::format(
        "replicate   a copy on each node that holds the model gives {:.4g} items/s\n", rate);
  }
  return report;
}

}  // namespace

int plan_partition_command(const partition_arguments& arguments) {
  const seconds limit(arguments.seconds.value_or(default_seconds));
  if (!(limit.count() >= 0)) {
    throw input_error("--seconds is {}, but must be 0 or more", limit.count());
  }
  const auto problem = read_partition_problem(arguments.file);
  const auto start = now();
  const auto plan = best_partition(problem, limit);
  std::cout << (arguments.json ? plan_json(plan)
                               : plan_report(problem, plan, start + limit - now()))
            << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write to standard output");
  return 0;
}

}  // namespace covey
