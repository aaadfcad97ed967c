#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <tuple>

#include "apps/command.hpp"
#include "apps/job/preparation.hpp"
#include "apps/job/resume.hpp"
#include "apps/json.hpp"
#include "apps/run/launcher.hpp"
#include "apps/run/model_files.hpp"
#include "apps/run/privacy_record.hpp"
#include "apps/run/summary.hpp"
#include "apps/run/training_logger.hpp"
#include "apps/terminal.hpp"
#include "apps/watch/observability.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

struct train_arguments : run_arguments {
  std::string out;
  bool json = false;
  bool resume = false;
  command_line script;
};

/// A shard that is lost this often in a row, with no checkpoint in between, ends the run.
constexpr int most_replacements = 3;

/// For someone to make room for the model, if the disk is full at the end.
constexpr seconds time_to_make_room{600};

/// A lost shard takes part of the model with it, so all nodes begin again from a checkpoint.
run_outcome run(training_job& job, const std::string& resolved, std::optional<launcher>& nodes,
                run_observer& observer, observability& watchers, const script_command& script) {
  const auto stamp = [&] { return job.resumed ? job.resumed->state.stamp : 0; };
  for (int replacements = 0;; ++replacements) {
    job.spent_before = earlier_spending(job, job.checkpoints.folder.parent_path());
    if (!nodes) nodes.emplace(job.cluster, script);
    job.cluster.listen.port = nodes->port();  // Where nodes will come back.
    const auto start = job.script ? start_script_training : start_training;
    auto training =
        start(nodes->system(), job, nodes->take_listener(), observer, watchers.inspection());
    watchers.announce(nodes->inspect_line());
    auto outcome = nodes->run(std::move(training), [] {
      say("Stopping at the last committed model. Ctrl-C again gives it up.");
    });
    if (!job.script) nodes.reset();
    if (!outcome.lost_shard || signal_caught()) return outcome;
    nodes.reset();
    observer.on_event(*outcome.lost_shard);
    const auto before = stamp();
    find_checkpoint(job, resolved);
    if (stamp() != before) replacements = 0;
    if (replacements == most_replacements) return outcome;
  }
}

/// With `stop.metric`, the best model's weights and scores beside what the whole run has spent.
committed_model exported_model(const training_job& job, const run_outcome& outcome,
                               committed_model last) {
  if (!job.stop.best_by || !outcome.best || outcome.end == run_end::target) return last;
  const auto& best = *outcome.best;
  std::tie(last.model, last.statistics, last.accuracy, last.loss, last.by_class, last.by_node,
           last.figures) = std::tie(best.model, best.statistics, best.accuracy, best.loss,
                                    best.by_class, best.by_node, best.figures);
  return last;
}

void store_results(const training_job& job, const run_outcome& outcome,
                   const committed_model& model, const training_logger& logger, run_folder& folder,
                   bool print) {
  if (const auto stored = stored_steps(folder.path());
      stored > model.step && (outcome.cause || outcome.end == run_end::interrupt)) {
    return warn(fmt::format("the run ended at step {}, so the folder keeps its model of step {}",
                            format_count(model.step), format_count(stored)));
  }
  const auto lines = store_model(job, outcome, model, folder);
  const auto summary = json_text(summarise(job, outcome, model, logger.changes()), 2) + '\n';
  folder.store("summary.json", summary);
  say_summary(job, outcome, model);
  for (const auto& line : lines) say(line);
  if (print) std::cout << summary << std::flush;
}

int train(const train_arguments& arguments) {
  namespace fs = std::filesystem;
  set_verbosity(arguments.quiet, arguments.verbose);
  const fs::path out = arguments.out;
  if (arguments.resume && out.empty()) throw input_error("--resume needs --out, the run's folder");
  auto file = arguments.file;
  if (arguments.resume && file.empty())
    file = job_to_resume(out, arguments.overrides, !arguments.script.empty());
  const auto request = read_training_job(file, arguments.overrides, !arguments.script.empty());
  if (!arguments.script.empty()) require_program(arguments.script);
  const script_command script{arguments.script, arguments.json, request.job.script};
  auto job = open_model(request);
  // Links, shards and snapshots need memory at different times, each on its own thread. With one
  // heap they can reuse the same memory. Inline workers would contend for that heap.
  if (std::ranges::count(job.cluster.nodes, launch_kind::in_process, &node_spec::launch) == 0) {
    share_one_heap();
  }
  check_local_data(job);
  if (arguments.resume) {
    require_idle(out);
    job.checkpoints.folder = fs::absolute(out / checkpoint_folder);
    find_checkpoint(job, request.resolved);  // It may refuse, so the folder is not touched yet.
    if (!job.resumed) require_nothing_to_lose(out, request.resolved);
  }
  observability watchers(request.dashboard, arguments.trace);
  std::optional<launcher> nodes(std::in_place, job.cluster, script);
  run_folder folder(out, request.resolved, arguments.resume);
  job.checkpoints.folder = fs::absolute(folder.path() / checkpoint_folder);

  folder.wait_for_room(std::min(job.cluster.max_wait, time_to_make_room));
  for (const auto& warning : request.warnings) warn(warning);

  training_logger observer(job, folder, watchers.history());
  const auto outcome = run(job, request.resolved, nodes, observer, watchers, script);
  if (outcome.result)
    store_results(job, outcome, exported_model(job, outcome, *outcome.result), observer, folder,
                  arguments.json);
  observer.close();
  watchers.finish();
  if (nodes) nodes->await_scripts(outcome.cause.has_value());
  if (outcome.cause) return report_failure(*outcome.cause);
  return outcome.end == run_end::interrupt ? interrupt_status() : 0;
}

}  // namespace

command train_command() {
  const auto to = std::make_shared<train_arguments>();
  return {
      "train",
      "Train a model across nodes",
      "covey train job.toml --set stop.accuracy=0.88 --out run",
      to->around(
          {{"--out", "DIR", "Where results go (default: the next free runs/NNN)", &to->out},
           {"--json", "", "Print the summary as JSON", &to->json},
           {"--resume", "", "Continue the run in --out from its newest checkpoint", &to->resume}}),
      [to] { return train(*to); },
      {},
      &to->script};
}

}  // namespace covey
