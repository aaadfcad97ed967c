#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <stdexcept>

#include "apps/plan/commands.hpp"
#include "apps/plan/json_file.hpp"
#include "core/error.hpp"
#include "core/partition/partition.hpp"

namespace covey {
namespace {

constexpr double default_seconds = 10;

using nlohmann::json;

/// A value, and its path in the file for error messages.
struct field {
  const json& value;
  std::string place;

  field operator[](const char* key) const { return {value.at(key), place + "." + key}; }
  bool has(const char* key) const { return value.contains(key) && !value.at(key).is_null(); }

  std::vector<field> items() const {
    if (!value.is_array()) throw input_error("{} must be a list, not {}", place, type_of(value));
    std::vector<field> result;
    result.reserve(value.size());
    for (const auto& item : value) {
      result.push_back({item, fmt::format("{}[{}]", place, result.size())});
    }
    return result;
  }

  double amount() const {
    if (!value.is_number()) throw input_error("{} must be a number, not {}", place, type_of(value));
    const auto number = value.get<double>();
    if (number < 0) throw input_error("{} is {}, but cannot be negative", place, number);
    return std::abs(number);
  }

  std::size_t whole() const {
    const double number = amount();
    if (number != std::floor(number)) {
      throw input_error("{} is {}, but must be a whole number", place, number);
    }
    return static_cast<std::size_t>(std::min(number, 1e18));
  }
};

partition_layer read_layer(const field& item) {
  check_keys(item.place, item.value, {"cost"}, {"memory", "pin"});
  partition_layer layer{.cost = item["cost"].amount()};
  if (item.has("memory")) layer.memory = item["memory"].amount();
  if (item.has("pin")) layer.pin = item["pin"].whole();
  return layer;
}

partition_tensor read_tensor(const field& item) {
  check_keys(item.place, item.value, {"from", "to", "bytes"});
  partition_tensor tensor{.from = item["from"].whole(), .bytes = item["bytes"].amount()};
  for (const auto& layer : item["to"].items()) tensor.to.push_back(layer.whole());
  return tensor;
}

partition_node read_node(const field& item) {
  check_keys(item.place, item.value, {"rate"}, {"memory"});
  return {.rate = item["rate"].amount(),
          .memory = item.has("memory") ? item["memory"].amount() : no_limit};
}

std::vector<double> read_links(const field& row, std::size_t node) {
  std::vector<double> links;
  for (const auto& link : row.items()) links.push_back(links.size() == node ? 0 : link.amount());
  return links;
}

/// Throws `input_error`, with the file and the cause, for anything but a well-formed problem.
partition_problem read_partition_problem(const std::string& file) {
  const auto document = read_json_file(file);
  check_keys(file, document, {"layers", "tensors", "nodes", "bandwidth", "max_splits"});
  const auto part = [&](const char* key) { return field{document.at(key), key}; };
  try {
    partition_problem problem{.max_splits = part("max_splits").whole()};
    for (const auto& item : part("layers").items()) problem.layers.push_back(read_layer(item));
    for (const auto& item : part("tensors").items()) problem.tensors.push_back(read_tensor(item));
    for (const auto& item : part("nodes").items()) problem.nodes.push_back(read_node(item));
    for (const auto& row : part("bandwidth").items()) {
      problem.bandwidth.push_back(read_links(row, problem.bandwidth.size()));
    }
    check_problem(problem);
    return problem;
  } catch (const input_error& error) {
    throw input_error("{}: {}", file, error.what());
  }
}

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

int plan_partition_command(const plan_arguments& arguments) {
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
