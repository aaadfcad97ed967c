#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <iostream>

#include "apps/pipeline/item_tally.hpp"
#include "apps/pipeline/plan_report.hpp"
#include "apps/pipeline/result_files.hpp"
#include "apps/pipeline/running.hpp"
#include "apps/run/run_folder.hpp"
#include "apps/terminal.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

using json = nlohmann::ordered_json;

struct infer_arguments : job_arguments {
  std::string out;
  bool json = false;
};

class inference_chronicle : public pipeline_narrator {
public:
  inference_chronicle(const inference_job& request, run_folder& folder)
      : pipeline_narrator(request.job), folder_(folder), results_(request, folder.path()) {}

  void planned(const pipeline_plan& plan) override {
    pipeline_narrator::planned(plan);
    if (!std::exchange(started_, true)) folder_.log({{"event", "start"}, {"format", run_format}});
    json event{{"event", "placement"}, {"items", tally_.items()}};
    event.update(plan_json(job(), plan));
    folder_.log(event);
  }

  void finished(item_result&& result) override {
    if (!result.facts.error.empty()) {
      say(fmt::format("warning: item {}: {}", result.facts.number, result.facts.error));
    }
    results_.add(result);
    const auto time = now();
    tally_.add(result, time);
    if (time < last_status_ + seconds(0.1)) return;
    last_status_ = time;
    show_status(fmt::format("{}  {:.1f} a second", format_count(tally_.items(), "item"),
                            tally_.throughput().value_or(0)));
  }

  const item_tally& tally() const { return tally_; }
  result_files& results() { return results_; }

private:
  run_folder& folder_;
  result_files results_;
  item_tally tally_;
  bool started_ = false;
  instant last_status_;
};

json summarise(const pipeline_job& job, const pipeline_outcome& outcome, const pipeline_plan& plan,
               const item_tally& tally) {
  const auto latency = [&](double share) {
    const auto time = tally.latency(share);
    return time ? json(milliseconds(*time)) : json();
  };
  const auto throughput = tally.throughput();
  json summary{{"format", run_format},
               {"items", tally.items()},
               {"failed", tally.failed()},
               {"dropped", tally.dropped()},
               {"ended", outcome.cause         ? "failure"
                         : outcome.interrupted ? "interrupt"
                                               : "input"},
               {"error", outcome.cause ? json(outcome.cause->reason) : json()},
               {"seconds", tally.elapsed().count()},
               {"throughput", throughput ? json(*throughput) : json()},
               {"latency_ms", {{"p50", latency(0.5)}, {"p99", latency(0.99)}}}};
  summary.update(plan_json(job, plan));
  summary["predicted_throughput"] = plan.throughput * tally.batch();
  summary.update({{"plans", outcome.plans},
                  {"left", outcome.left},
                  {"bytes", {{"wire", outcome.wire_bytes}}}});
  for (std::uint32_t node = 1; node < outcome.peak_memory.size(); ++node) {
    summary["peak_memory"][job.name_of(node)] = outcome.peak_memory[node];
  }
  return summary;
}

void say_summary(const pipeline_job& job, const item_tally& tally) {
  auto line = "Ran " + format_count(tally.items(), "item");
  if (const auto throughput = tally.throughput()) {
    line += fmt::format(" at {:.1f} a second{}", *throughput,
                        job.cluster.emulated() ? " (emulated)" : "");
  }
  if (const auto median = tally.latency(0.5))
    line += fmt::format(", each in {:.1f} ms", milliseconds(*median));
  if (tally.failed() > 0) line += fmt::format("; {} failed", format_count(tally.failed()));
  if (tally.dropped() > 0)
    line += fmt::format("; dropped {}", format_count(tally.dropped(), "stale frame"));
  say(line + ".");
}

int infer(const infer_arguments& arguments) {
  auto request = read_inference_job(arguments);
  auto& job = request.job;
  if (job.input.sources.empty() && job.source == hub) {
    throw input_error("infer.input is missing: it names the arrays, pictures or video to run");
  }
  if (arguments.json && request.output == "-") {
    throw input_error("--json and infer.output = \"-\" both want standard output; name a file");
  }
  open_local_input(job);
  launcher nodes(job.cluster);
  run_folder folder(arguments.out, request.resolved);
  if (!request.output && (request.live() || request.top > 0)) {
    request.output = arguments.json ? (folder.path() / "results.jsonl").string() : "-";
  }

  inference_chronicle chronicle(request, folder);
  const auto outcome = run_pipeline(request, nodes, chronicle, [] {
    say("Finishing the items that are under way. Ctrl-C again gives them up.");
  });
  const auto arrays = chronicle.results().finish();
  if (outcome.plan) {
    const auto summary = summarise(job, outcome, *outcome.plan, chronicle.tally())
                             .dump(2, ' ', false, json::error_handler_t::replace) +
                         '\n';
    folder.store("summary.json", summary);
    say_summary(job, chronicle.tally());
    for (const auto& file : arrays) say("The results are in " + file.string());
    if (arguments.json) std::cout << summary << std::flush;
  }
  return exit_status(outcome);
}

}  // namespace

command infer_command() {
  const auto to = std::make_shared<infer_arguments>();
  return {"infer",
          "Run an ONNX model as a pipeline across nodes",
          "covey infer --set model.source=model.onnx --set infer.input=photos --set infer.top=3",
          {to->file_option(),
           to->set_option(),
           {"--out", "DIR", "Where results go (default: the next free runs/NNN)", &to->out},
           {"--json", "", "Print the summary as JSON", &to->json}},
          [to] { return infer(*to); }};
}

}  // namespace covey
