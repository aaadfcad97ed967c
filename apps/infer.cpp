#include <fmt/core.h>

#include <iostream>
#include <set>

#include <fstream>
#include "apps/json.hpp"
#include "apps/pipeline/plan_report.hpp"
#include "apps/pipeline/progress_file.hpp"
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
  bool resume = false;
};

/// A run that is killed repeats at most this much.
constexpr seconds progress_interval{0.25};

class inference_logger : public pipeline_logger {
public:
  inference_logger(const inference_job& request, run_folder& folder, progress_file& progress,
                   run_history& history)
      : pipeline_logger(request, history),
        folder_(folder),
        progress_(progress),
        results_(request, folder.path(), progress.result_state()),
        started_(exists(folder.path() / "metrics.jsonl")) {
    resume(progress.counts());
  }

  void finished(std::vector<item_result>&& results) override {
    for (const auto& [facts, outputs, latency] : results) {
      if (!facts.warning.empty() && warned_.insert(facts.warning).second) warn(facts.warning);
      if (!facts.error.empty()) say(fmt::format("warning: item {}: {}", facts.number, facts.error));
    }
    if (last_stored_ == instant()) store_progress(false);
    is_whole_ = false;
    results_.add(results);
    count(results, true);
    is_whole_ = true;
    if (now() > last_stored_ + progress_interval) store_progress(false);
  }

  /// Returns the files that hold results.
  std::vector<std::filesystem::path> finish(bool is_complete) {
    if (is_whole_ && last_stored_ != instant()) store_progress(false);
    auto files = results_.finish();
    if (is_complete) store_progress(true);
    return files;
  }

private:
  /// An earlier record stays valid, so a run goes on without this one.
  void store_progress(bool is_complete) try {
    last_stored_ = now();
    progress_.store(results_, statistics().counts(), is_complete);
  } catch (const std::system_error& error) {
    if (warned_.insert(error.what()).second)
      warn(fmt::format("{}; --resume would repeat more items", error.what()));
  }

  void log(const json& event) override {
    if (!std::exchange(started_, true)) folder_.log({{"event", "start"}, {"format", run_format}});
    folder_.log(event);
  }

  run_folder& folder_;
  progress_file& progress_;
  result_files results_;
  std::set<std::string> warned_;
  bool started_;
  instant last_stored_;
  bool is_whole_ = true;  ///< Else the files have only a part of some results.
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
  summary["peak_memory"] = outcome.peak_memory;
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

/// Without a job of its own, `--resume` takes the folder's.
inference_job job_to_run(infer_arguments arguments) {
  if (arguments.resume && arguments.out.empty())
    throw input_error("--resume needs --out, the run's folder");
  const auto stored = std::filesystem::path(arguments.out) / "job.toml";
  if (arguments.resume && arguments.file.empty() && exists(stored)) arguments.file = stored;
  if (arguments.resume && arguments.file.empty() && arguments.overrides.empty())
    throw input_error("cannot resume: {} holds no job.toml; check --out, or name the job's file",
                      arguments.out);
  return read_inference_job(arguments);
}

/// False if the folder's run has stored no result yet.
bool load_progress(progress_file& progress, const inference_job& request,
                   const std::filesystem::path& folder) {
  if (request.live()) throw input_error("a live source cannot be resumed");
  require_idle(folder);
  if (progress.load()) return true;
  if (std::error_code absent; !exists(folder, absent)) return false;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const auto name = entry.path().filename();
    if (name != "job.toml" && name != "metrics.jsonl" && name != "summary.json" && !is_empty(entry))
      throw input_error("cannot resume: {} holds {}, but no progress.json of covey infer",
                        folder.string(), name.string());
  }
  return false;
}

int report_complete(const infer_arguments& arguments, const item_counts& counts) {
  say(fmt::format("The run is complete, with {}.", format_count(counts.items, "item")));
  if (std::ifstream summary(std::filesystem::path(arguments.out) / "summary.json");
      summary && arguments.json)
    std::cout << summary.rdbuf() << std::flush;
  return 0;
}

void check_outputs(const inference_job& request, const infer_arguments& arguments) {
  const auto& job = request.job;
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
}

int infer(const infer_arguments& arguments) {
  set_verbosity(arguments.quiet, arguments.verbose);
  auto request = job_to_run(arguments);
  auto& job = request.job;
  check_outputs(request, arguments);
  progress_file earlier(request, arguments.out);
  const bool resumes = arguments.resume && load_progress(earlier, request, arguments.out);
  if (earlier.is_complete()) return report_complete(arguments, earlier.counts());
  job.input.skip = earlier.counts().runs;
  open_local_input(job);
  observability watchers(request.dashboard, arguments.trace);
  launcher nodes(job.cluster);
  if (arguments.resume && !resumes)
    warn(fmt::format("{} holds no result, so the run starts from the start", arguments.out));
  run_folder folder(arguments.out, request.resolved, arguments.resume);
  auto progress = resumes ? earlier : progress_file(request, folder.path());
  if (resumes) {
    progress.cut_back_results();
    say(fmt::format("Resuming after {}.",
                    format_count(progress.counts().items + progress.counts().failed, "item")));
  }
  if (!request.output && (request.live() || request.top > 0)) {
    request.output = arguments.json ? (folder.path() / "results.jsonl").string() : "-";
  }

  if (!request.output && !request.notes.columns.empty() &&
      std::ranges::any_of(job.input.sources,
                          [](auto& source) { return table_in(source).has_value(); })) {
    request.output = folder.path() / "predictions.csv";
  }
  inference_logger logger(request, folder, progress, watchers.history());
  const auto outcome = run_pipeline(request, nodes, logger, watchers, [] {
    say("Finishing the items that are under way. Ctrl-C again gives them up.");
  });
  const auto arrays = logger.finish(!outcome.cause && !outcome.interrupted);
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
                  {"--json", "", "Print the summary as JSON", &to->json},
                  {"--resume", "", "Continue the run in --out after its last stored result",
                   &to->resume}}),
      [to] { return infer(*to); }};
}

}  // namespace covey
