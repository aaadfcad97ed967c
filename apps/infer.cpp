#include <fmt/core.h>

#include <iostream>
#include <set>

#include "apps/json.hpp"
#include "apps/pipeline/plan_report.hpp"
#include "apps/pipeline/result_files.hpp"
#include "apps/pipeline/running.hpp"
#include "apps/run/run_folder.hpp"
#include "apps/terminal.hpp"
#include "core/data/source.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

struct infer_arguments : run_arguments {
  std::string out;
  bool json = false;
};

class inference_logger : public pipeline_logger {
public:
  inference_logger(const inference_job& request, run_folder& folder, run_history& history)
      : pipeline_logger(request, history), folder_(folder), results_(request, folder.path()) {}

  void finished(item_result&& result) override {
    if (const auto& text = result.facts.warning; !text.empty() && warned_.insert(text).second)
      warn(text);
    if (!result.facts.error.empty()) {
      say(fmt::format("warning: item {}: {}", result.facts.number, result.facts.error));
    }
    results_.add(result);
    count(result, true);
  }

  result_files& results() { return results_; }

private:
  void log(const json& event) override {
    if (!std::exchange(started_, true)) folder_.log({{"event", "start"}, {"format", run_format}});
    folder_.log(event);
  }

  run_folder& folder_;
  result_files results_;
  std::set<std::string> warned_;
  bool started_ = false;
};

json summarise(const pipeline_job& job, const pipeline_outcome& outcome, const pipeline_plan& plan,
               const item_statistics& statistics) {
  const auto latency = [&](double share) {
    const auto time = statistics.latency(share);
    return time ? json(milliseconds(*time)) : json();
  };
  json summary{{"format", run_format},
               {"items", statistics.items()},
               {"failed", statistics.failed()},
               {"dropped", statistics.dropped()},
               {"ended", outcome.cause         ? "failure"
                         : outcome.interrupted ? "interrupt"
                                               : "input"},
               {"error", outcome.cause ? json(outcome.cause->reason) : json()},
               {"seconds", statistics.elapsed().count()},
               {"throughput", or_null(statistics.throughput())},
               {"latency_ms", {{"p50", latency(0.5)}, {"p99", latency(0.99)}}}};
  summary.update(plan_json(job, plan));
  summary["predicted_throughput"] = plan.throughput * statistics.batch();
  summary.update({{"plans", outcome.plans},
                  {"left", outcome.left},
                  {"bytes", {{"wire", outcome.wire_bytes}}}});
  for (std::uint32_t node = 1; node < outcome.peak_memory.size(); ++node) {
    summary["peak_memory"][job.name_of(node)] = outcome.peak_memory[node];
  }
  return summary;
}

void say_summary(const pipeline_job& job, const item_statistics& statistics) {
  auto line = "Ran " + format_count(statistics.items(), "item");
  if (const auto throughput = statistics.throughput()) {
    line += fmt::format(" at {:.1f} a second{}", *throughput,
                        job.cluster.emulated() ? " (emulated)" : "");
  }
  if (const auto median = statistics.latency(0.5))
    line += fmt::format(", each in {:.1f} ms", milliseconds(*median));
  if (statistics.failed() > 0)
    line += fmt::format("; {} failed", format_count(statistics.failed()));
  if (statistics.dropped() > 0)
    line += fmt::format("; dropped {}", format_count(statistics.dropped(), "stale frame"));
  say(line + ".");
}

int infer(const infer_arguments& arguments) {
  set_verbosity(arguments.quiet, arguments.verbose);
  auto request = read_inference_job(arguments);
  auto& job = request.job;
  if (job.input.sources.empty() && job.source == hub && !job.model->only_item()) {
    throw input_error(
        "infer.input is missing: it names the table, arrays, pictures or video to run");
  }
  if (arguments.json && request.output == "-") {
    throw input_error("--json and infer.output = \"-\" both want standard output; name a file");
  }
  if (request.output) refuse_model_as_output(*request.output, "infer.output");
  if (const auto type = extension_of(request.output.value_or(""));
      type == ".xlsx" || type == ".parquet") {
    throw input_error("infer.output cannot be a {} file; name a .csv file, which spreadsheets open",
                      type);
  }
  for (const auto& source : job.input.sources) {
    if (std::error_code absent;
        request.output && std::filesystem::equivalent(source, *request.output, absent)) {
      throw input_error("infer.output would write into the input {}; name another file", source);
    }
  }
  open_local_input(job);
  observability watchers(request.dashboard, arguments.trace);
  launcher nodes(job.cluster);
  run_folder folder(arguments.out, request.resolved);
  if (!request.output && (request.live() || request.top > 0)) {
    request.output = arguments.json ? (folder.path() / "results.jsonl").string() : "-";
  }

  if (!request.output && !request.notes.columns.empty() &&
      std::ranges::any_of(job.input.sources,
                          [](auto& source) { return table_in(source).has_value(); })) {
    request.output = folder.path() / "predictions.csv";
  }
  inference_logger logger(request, folder, watchers.history());
  const auto outcome = run_pipeline(request, nodes, logger, watchers, [] {
    say("Finishing the items that are under way. Ctrl-C again gives them up.");
  });
  const auto arrays = logger.results().finish();
  const auto busy = busy_json(watchers.finish(), logger.statistics().elapsed());
  if (outcome.plan) {
    auto fields = summarise(job, outcome, *outcome.plan, logger.statistics());
    fields["busy"] = busy;
    const auto summary = json_text(fields, 2) + '\n';
    folder.store("summary.json", summary);
    say_summary(job, logger.statistics());
    if (!busy.empty()) say(busy_line(busy));
    for (const auto& file : arrays) say("The results are in " + file.string());
    if (arguments.json) std::cout << summary << std::flush;
  }
  return exit_status(outcome);
}

}  // namespace

command infer_command() {
  const auto to = std::make_shared<infer_arguments>();
  return {
      "infer", "Run an ONNX model as a pipeline across nodes",
      "covey infer --set model.source=model.onnx --set infer.input=photos --set infer.top=3",
      to->around({{"--out", "DIR", "Where results go (default: the next free runs/NNN)", &to->out},
                  {"--json", "", "Print the summary as JSON", &to->json}}),
      [to] { return infer(*to); }};
}

}  // namespace covey
