#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "actors/training/dry_run.hpp"
#include "apps/check.hpp"
#include "apps/job/preparation.hpp"
#include "apps/json.hpp"
#include "apps/run/column_report.hpp"
#include "apps/run/launcher.hpp"
#include "apps/run/summary.hpp"
#include "apps/terminal.hpp"
#include "core/resources.hpp"
#include "core/train/worker_memory.hpp"

namespace covey {
namespace {

constexpr std::size_t most_classes_shown = 12;

dry_run_outcome try_nodes(const training_job& job) {
  inspection_client inspection;
  launcher nodes(job.cluster);
  return nodes.run(start_dry_run(nodes.system(), job, nodes.take_listener(), say, inspection));
}

struct forecast {
  std::optional<std::uint64_t> steps;  ///< Unset where only a clock ends the job.
  seconds step{};
  seconds total{};
  double round_bytes = 0;  ///< Up and down for one worker, uncompressed.
  /// True only if the links' rates, the number of rounds and their size are all known.
  bool counts_transfers = false;
};

/// The slowest worker's step time, or longer if the local workers have to share this machine's
/// cores.
seconds compute_time(const std::vector<node_finding>& workers) {
  seconds slowest{};
  seconds local_work{};
  for (const auto& [spec, version, data, step, error, exited] : workers) {
    slowest = std::max(slowest, step);
    if (!spec.is_remote()) local_work += step / spec.slowdown * spec.threads;
  }
  return std::max(slowest, local_work / usable_cores());
}

/// A round's transfer time, with the servers' interfaces shared by all workers. Zero unless rates
/// are emulated.
seconds transfer_time(const training_job& job, const std::vector<node_finding>& workers,
                      double bytes) {
  const auto time = [](double size, double rate) { return seconds(rate > 0 ? size / rate : 0); };
  const auto sharing =
      static_cast<double>(workers.size()) * job.rounds.sample / job.settings.shards;
  auto longest = time(bytes * sharing, job.cluster.bytes_per_second.value_or(0));
  for (const auto& worker : workers) {
    const auto limits = job.cluster.limits(worker.spec.name, coordinator_name);
    longest = std::max(longest, time(bytes, limits.send_bytes_per_second));
  }
  return longest > seconds::zero() ? longest + 2 * job.cluster.latency : longest;
}

/// How long the job would take on the workers that have timed a step. Nothing if none has.
std::optional<forecast> forecast_of(const training_job& job, const dry_run_outcome& found) {
  auto workers = found.nodes;
  std::erase_if(workers, [](const auto& node) { return node.step == seconds::zero(); });
  if (!found.model || workers.empty()) return std::nullopt;
  std::vector<round_worker> sizes;
  sizes.reserve(workers.size());
  for (const auto& worker : workers) sizes.push_back({worker.data ? worker.data->samples : 0});

  const auto& settings = job.settings;
  const auto& model = found.model->network();
  forecast time{.step = compute_time(workers),
                .round_bytes = 2.0 * sizeof(float) *
                               static_cast<double>(model.layout.size() + model.statistics)};
  const auto transfer = transfer_time(job, workers, time.round_bytes);
  time.counts_transfers = transfer > seconds::zero() && !monitors_variance(settings.strategy) &&
                          settings.compression.kind == compressor_kind::none;
  if (time.counts_transfers) {
    const auto epoch = planned_steps({.epochs = 1}, sizes, settings.batch);
    const auto period =
        settings.strategy == strategy_kind::sync ? 1 : job.rounds.period.value_or(epoch);
    time.step += transfer / static_cast<double>(period);
  }
  time.total = job.stop.time.value_or(seconds::max());
  if (job.stop.steps || job.stop.epochs) {
    time.steps = planned_steps(job.stop, sizes, settings.batch);
    time.total = std::min(time.total, time.step * static_cast<double>(*time.steps));
  }
  return time;
}

/// A worker's memory in bytes, by its number of threads.
using memory_needs = std::map<std::uint32_t, std::uint64_t>;

memory_needs check_memory(const training_job& job, dry_run_outcome& found) {
  memory_needs needs;
  for (auto& node : found.nodes) {
    if (!found.model || !node.data) continue;
    auto& need = needs[node.spec.threads];
    if (need == 0) need = worker_memory(found.model->network(), job.settings, node.spec.threads);
    const auto room = node.spec.memory.value_or(node.data->free_memory);
    if (node.error || room == 0 || need <= room) continue;
    node.error = {fmt::format("it needs about {} of memory, and has {}; try a smaller data.batch",
                              format_bytes(need), format_bytes(room)),
                  true};
  }
  return needs;
}

/// The sample count of each class that the node has. Empty unless the task is classification.
json classes_of(const data_report& data) {
  auto classes = json::object();
  if (data.terms.task() != task_kind::classification) return classes;
  const auto& names = data.terms.options.classes;
  for (std::size_t at = 0; at < std::min(names.size(), data.class_counts.size()); ++at) {
    if (data.class_counts[at] > 0) classes[names[at]] = data.class_counts[at];
  }
  return classes;
}

json json_of(const node_finding& node, const memory_needs& needs) {
  json entry{{"name", node.spec.name},
             {"role", node.spec.role == node_role::worker ? "worker" : "server"},
             {"reachable", node.version.has_value()},
             {"version", or_null(node.version)},
             {"error", node.error ? json(node.error->reason) : json()}};
  if (!node.data) return entry;
  const auto need = needs.find(node.spec.threads);
  entry.update({{"data", node.data->origin},
                {"samples", node.data->samples},
                {"classes", classes_of(*node.data)},
                {"memory_bytes", need != needs.end() ? json(need->second) : json()},
                {"free_memory_bytes", node.data->free_memory},
                {"step_ms", node.step > seconds::zero() ? json(milliseconds(node.step)) : json()}});
  return entry;
}

json json_of(const agreed_model& model) {
  const auto& network = model.network();
  const auto& input = network.input;
  return {{"name", network.name},
          {"task", name_of(network.task)},
          {"input", {input.channels, input.height, input.width}},
          {"outputs", network.classes},
          {"layers", network.layout.layers.size()},
          {"parameters", network.layout.size()},
          {"classes", model.assignment.terms.options.classes},
          {"warnings", model.start.warnings}};
}

json report_of(const dry_run_outcome& found, const memory_needs& needs,
               const std::optional<forecast>& time) {
  json report{{"model", found.model ? json_of(*found.model) : json()}, {"nodes", json::array()}};
  for (const auto& node : found.nodes) report["nodes"].push_back(json_of(node, needs));
  report["columns"] = found.table ? columns_json(*found.table) : json();
  report["problems"] = found.table ? found.table->problems : std::vector<std::string>();
  report["steps"] = time && time->steps ? json(*time->steps) : json();
  report["predicted_step_ms"] = time ? json(milliseconds(time->step)) : json();
  report["predicted_seconds"] = time ? json(time->total.count()) : json();
  report["error"] = found.cause ? json(found.cause->reason) : json();
  return report;
}

std::string class_line(const data_report& data) {
  const auto classes = classes_of(data);
  std::vector<std::string> entries;
  for (const auto& [name, count] : classes.items()) {
    if (entries.size() == most_classes_shown) break;
    entries.push_back(fmt::format("{} ({})", name, format_count(count.get<std::uint64_t>())));
  }
  if (classes.size() > entries.size()) {
    entries.push_back(fmt::format("and {} more", classes.size() - entries.size()));
  }
  return entries.empty() ? "" : fmt::format(", classes {}", fmt::join(entries, ", "));
}

void print_line(const std::string& line) { std::cout << printable(line) << '\n'; }

void print_node(const node_finding& node, const memory_needs& needs) {
  const auto state = node.version ? "covey " + *node.version : "not reached";
  print_line(fmt::format("Node \"{}\": {}", node.spec.name, state));
  if (!node.data) return;
  const auto& data = *node.data;
  print_line(fmt::format("  {} in {}{}", format_count(data.samples, "sample"), data.origin,
                         class_line(data)));
  if (node.step == seconds::zero()) return;
  print_line(fmt::format("  a step takes {:.2f} ms and about {} of memory, of {} free",
                         milliseconds(node.step), format_bytes(needs.at(node.spec.threads)),
                         format_bytes(data.free_memory)));
}

void print_findings(const training_job& job, const dry_run_outcome& found,
                    const memory_needs& needs, const std::optional<forecast>& time) {
  if (found.model) {
    const auto& network = found.model->network();
    const auto& input = network.input;
    print_line(fmt::format("Model {}: {} on inputs of {} x {} x {}, in {}", label_of(network),
                           name_of(network.task), input.channels, input.height, input.width,
                           format_count(network.layout.layers.size(), "layer")));
  }
  for (const auto& node : found.nodes) print_node(node, needs);
  if (found.table) std::ranges::for_each(column_lines(*found.table), print_line);
  if (!time) return;
  print_line(found.own_data ? fmt::format("The coordinator scores on {}.",
                                          format_count(found.own_data->tests, "test sample"))
                            : "The workers score on their own test sets.");
  print_line(fmt::format(
      "{} should take about {}{}.", time->steps ? format_count(*time->steps, "step") : "The job",
      format_time(time->total),
      job.stop.accuracy || job.stop.loss ? ", if the target does not come first" : ""));
  if (!time->counts_transfers) {
    print_line(fmt::format("That leaves out transfers: up to {} for each worker and round.",
                           format_bytes(time->round_bytes)));
  }
}

int report_errors(const dry_run_outcome& found) {
  int status = 0;
  const auto report = [&](const failure& error) {
    status = std::max(status, report_failure(error));
  };
  for (const auto& node : found.nodes) {
    if (!node.error) continue;
    const auto& [reason, bad_input, unused] = *node.error;
    report(
        {node.exited ? reason : fmt::format("node \"{}\": {}", node.spec.name, reason), bad_input});
  }
  const auto problems = found.table ? found.table->problems : std::vector<std::string>();
  for (const auto& problem : problems) report({problem, true});
  if (found.cause && (problems.empty() || !found.cause->reason.starts_with(problems.front())))
    report(*found.cause);
  return status;
}

}  // namespace

int check_training(const check_arguments& arguments) {
  const auto request = read_training_job(arguments.file, arguments.overrides);
  if (request.job.script) {
    throw input_error("covey check cannot try a script; train it with --set stop.steps=10 instead");
  }
  auto job = open_model(request);
  hold_shared_table(job);
  for (const auto& warning : request.warnings) warn(warning);
  auto found = try_nodes(job);
  if (found.model) {
    for (const auto& warning : found.model->start.warnings) warn(warning);
  } else if (found.table) {
    std::ranges::for_each(found.table->warnings, warn);
  }
  const auto needs = check_memory(job, found);
  const auto time = forecast_of(job, found);
  if (arguments.json) {
    std::cout << json_text(report_of(found, needs, time), 2) << '\n';
  } else {
    print_findings(job, found, needs, time);
  }
  std::cout.flush();
  return report_errors(found);
}

}  // namespace covey
