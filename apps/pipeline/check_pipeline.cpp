#include <iostream>

#include "apps/check.hpp"
#include "apps/json.hpp"
#include "apps/pipeline/plan_report.hpp"
#include "apps/pipeline/running.hpp"
#include "apps/terminal.hpp"

namespace covey {
namespace {

/// The plan is this command's standard output, so it is not logged as well.
struct logger_without_plan : pipeline_logger {
  using pipeline_logger::pipeline_logger;
  void planned(const pipeline_plan& /*plan*/) override {}
};

json report_of(const pipeline_job& job, const pipeline_plan& plan) {
  auto report = plan_json(job, plan);
  report["break_even_bytes_per_second"] = or_null(plan.break_even_bytes_per_second);
  for (const auto& layer : job.outline().layers) {
    report["layers"].push_back({{"name", layer.name},
                                {"type", layer.type},
                                {"flops", layer.flops},
                                {"weight_bytes", layer.weight_bytes}});
  }
  return report;
}

}  // namespace

int check_pipeline(const check_arguments& arguments) {
  auto request = read_inference_job(arguments, model_use::texts_if_possible);
  auto& job = request.job;
  job.plans_only = job.rules.finds_break_even = true;
  const bool has_input = job.source == hub ? !job.input.sources.empty()
                                           : !job.describes(job.cluster.nodes[job.source - 1]);
  has_input ? open_local_input(job) : void(job.sample.emplace());

  auto available = job.cluster;
  std::erase_if(available.nodes, [&](const node_spec& node) { return job.describes(node); });
  observability watchers;
  launcher nodes(std::move(available));
  logger_without_plan logger(request, watchers.history());
  const auto outcome = run_pipeline(request, nodes, logger, watchers, [] {});
  if (outcome.plan && arguments.json) {
    std::cout << json_text(report_of(job, *outcome.plan), 2) << '\n';
  } else if (outcome.plan) {
    for (const auto& line : plan_lines(job, *outcome.plan)) std::cout << printable(line) << '\n';
  }
  return exit_status(outcome);
}

}  // namespace covey
