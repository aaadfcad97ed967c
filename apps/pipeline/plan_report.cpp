#include "apps/pipeline/plan_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <span>
#include "apps/terminal.hpp"

namespace covey {
namespace {

constexpr double min_reported_gain = 1.05;

std::string rate_text(double rate) {
  return fmt::format("{:.{}f}", rate, rate < 100 ? (rate < 10 ? 2 : 1) : 0);
}

std::vector<std::string> generation_reasons(const pipeline_job& job, const pipeline_plan& plan,
                                            const generation_rates& rates,
                                            const generation_rules& rules) {
  std::vector lines{fmt::format(
      "Predicted{}: {:.1f} ms for a token of one sequence, and prompts at {} tokens a second.",
      job.cluster.emulated() ? " (emulated)" : "", milliseconds(rates.token_time),
      rate_text(rates.prompt_tokens_per_second))};
  if (rules.concurrency > 1) {
    lines.push_back(fmt::format("{} sequences together get {} tokens a second, limited by {}.",
                                rules.concurrency, rate_text(plan.throughput), plan.bottleneck));
  }
  if (!plan.single_throughput) lines.emplace_back("No single node can hold the model.");
  return lines;
}

}  // namespace

json plan_json(const pipeline_job& job, const pipeline_plan& plan) {
  auto stages = json::array();
  for (const auto& lane : plan.lanes) {
    for (const auto& stage : lane) {
      stages.push_back({{"node", plan.node_names[stage.node]},
                        {"first", stage.layers.first},
                        {"last", stage.layers.last},
                        {"predicted_ms", milliseconds(stage.time)}});
    }
  }
  auto memory = json::object();
  for (std::uint32_t node = 1; node < plan.node_memory.size(); ++node) {
    memory[plan.node_names[node]] = plan.node_memory[node];
  }
  json fields{{"predicted_throughput", plan.throughput},
              {"stages", stages},
              {"bottleneck", plan.bottleneck},
              {"bound", or_null(plan.bound)},
              {"single_throughput", or_null(plan.single_throughput)},
              {"replicate_throughput", or_null(plan.replica_throughput)},
              {"predicted_memory", memory},
              {"emulated", job.cluster.emulated()}};
  if (plan.generation) {
    fields["predicted_token_ms"] = milliseconds(plan.generation->token_time);
    fields["predicted_prompt_tokens_per_second"] = plan.generation->prompt_tokens_per_second;
  }
  return fields;
}

std::vector<std::string> plan_lines(const pipeline_job& job, const pipeline_plan& plan) {
  std::size_t width = 4;
  for (const auto& name : std::span(plan.node_names).subspan(1))
    width = std::max(width, name.size());
  const auto row = [&](auto&& node, auto&& layers, auto&& time, auto&& memory) {
    return fmt::format("  {:<{}}  {:<12} {:>10} {:>12}", node, width, layers, time, memory);
  };
  std::vector lines{
      row("node", "layers", plan.generation ? "ms a token" : "ms an item", "node memory")};
  for (const auto& lane : plan.lanes) {
    for (const auto& [node, layers, time] : lane) {
      lines.push_back(row(plan.node_names[node], fmt::format("{} to {}", layers.first, layers.last),
                          fmt::format("{:.2f}", milliseconds(time)),
                          format_bytes(plan.node_memory[node])));
    }
  }
  for (auto& line : plan_reasons(job, plan)) lines.push_back(std::move(line));
  return lines;
}

std::vector<std::string> plan_reasons(const pipeline_job& job, const pipeline_plan& plan) {
  if (plan.generation && job.generation)
    return generation_reasons(job, plan, *plan.generation, job.generation->rules);
  std::vector<std::string> lines;
  lines.push_back(fmt::format("Predicted: {} items a second{}, limited by {}.",
                              rate_text(plan.throughput),
                              job.cluster.emulated() ? " (emulated)" : "", plan.bottleneck));
  const auto single = plan.single_throughput;
  if (!single) {
    lines.emplace_back("No single node can hold the model.");
  } else if (plan.lanes.size() > 1 || plan.lanes.front().size() > 1) {
    lines.push_back(
        fmt::format("That is {:.2f} times the best single node.", plan.throughput / *single));
  }
  if (const auto rate = plan.break_even_bytes_per_second; rate == 0) {
    lines.emplace_back("Splitting would pay on slower links too.");
  } else if (rate) {
    lines.push_back(fmt::format("Splitting stops paying on links below about {} Mbit.",
                                rate_text(*rate * 8e-6)));
  }
  if (const auto rate = plan.replica_throughput;
      rate && *rate > min_reported_gain * plan.throughput) {
    lines.push_back(fmt::format(
        "A whole copy on each node would be faster, at {}: set infer.placement = \"replicate\".",
        rate_text(*rate)));
  }
  return lines;
}

}  // namespace covey
