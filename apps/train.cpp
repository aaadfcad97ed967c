#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <iostream>

#include "actors/training/job_model.hpp"
#include "apps/command.hpp"
#include "apps/job/preparation.hpp"
#include "apps/json.hpp"
#include "apps/run/launcher.hpp"
#include "apps/run/summary.hpp"
#include "apps/run/training_logger.hpp"
#include "apps/terminal.hpp"
#include "apps/watch/observability.hpp"
#include "core/error.hpp"
#include "core/graph/onnx_export.hpp"
#include "core/graph/safetensors.hpp"

namespace covey {
namespace {

struct train_arguments : run_arguments {
  std::string out;
  bool json = false;
  bool resume = false;
};

/// A server that is lost this often in a row, with no checkpoint in between, ends the run.
constexpr int most_replacements = 3;

/// Links, shards and snapshots take turns at needing memory, each on its own thread. With one heap
/// they reuse each other's. Inline workers would contend for it.
void share_one_heap(const topology& cluster) {
  if (std::ranges::count(cluster.nodes, launch_kind::in_process, &node_spec::launch) == 0) {
    mallopt(M_ARENA_MAX, 1);
  }
}

void find_checkpoint(training_job& job) {
  job.resumed = newest_checkpoint(job.checkpoints.folder, job.checkpoints.identity,
                                  [](const std::string& text) { say("warning: " + text); });
  if (job.resumed) model_for(job, {});  // Refuses another model than the checkpoint's.
  say(job.resumed ? fmt::format("Resuming from step {}.",
                                format_count(job.resumed->manifest.committed.step))
                  : "There is no checkpoint, so the run starts from the start.");
}

run_outcome run_once(training_job& job, launcher& nodes, run_observer& observer,
                     observability& watchers, bool& interrupted) {
  auto listener = nodes.take_listener();
  job.cluster.listen.port = local_endpoint(listener.get()).port;  // Where nodes will come back.
  auto training =
      start_training(nodes.actors(), job, std::move(listener), observer, watchers.inspection());
  watchers.announce(nodes.inspect_line());
  nodes.supervise({
      .ended =
          [&](auto time) { return training.outcome.wait_for(time) == std::future_status::ready; },
      .interrupted =
          [&] {
            say("Stopping at the last committed model. Ctrl-C again gives it up.");
            interrupted = true;
            training.abort(std::nullopt);
          },
      .cannot_launch = training.abort,
      .casualty = training.casualty,
  });
  return training.outcome.get();
}

/// A lost server takes part of the model with it, so all nodes begin again from a checkpoint.
run_outcome run(training_job& job, std::optional<launcher>& nodes, run_observer& observer,
                observability& watchers) {
  const auto stamp = [&] { return job.resumed ? job.resumed->manifest.stamp : 0; };
  for (int replacements = 0;; ++replacements) {
    bool interrupted = false;
    auto outcome =
        run_once(job, nodes ? *nodes : nodes.emplace(job.cluster), observer, watchers, interrupted);
    nodes.reset();
    if (!outcome.lost_shard || interrupted) return outcome;
    observer.left(outcome.lost_shard->first, outcome.lost_shard->second);
    const auto before = stamp();
    find_checkpoint(job);
    if (stamp() != before) replacements = 0;
    if (replacements == most_replacements) return outcome;
  }
}

model_notes notes_of(const run_outcome& outcome) {
  const auto& options = outcome.terms.options;
  model_notes notes{outcome.terms.preparation, options.classes, options.columns};
  while (outcome.model.task == task_kind::classification &&
         notes.class_names.size() < outcome.model.classes) {
    notes.class_names.push_back(fmt::format("unused-{}", notes.class_names.size()));
  }
  return notes;
}

void store_results(const training_job& job, const run_outcome& outcome,
                   const committed_model& model, const training_logger& history, run_folder& folder,
                   bool print) {
  const auto onnx =
      export_onnx(outcome.model, *model.model, model.statistics, metadata_of(notes_of(outcome)));
  if (!onnx.weights.empty()) folder.store(onnx_weights_file, onnx.weights);
  folder.store("model.onnx", onnx.model);
  folder.store("model.safetensors",
               export_safetensors(outcome.model, *model.model, model.statistics));
  const auto summary = json_text(summarise(job, outcome, model, history.changes()), 2) + '\n';
  folder.store("summary.json", summary);
  say_summary(job, outcome, model);
  for (const auto& gap : safetensors_gaps(outcome.model)) {
    say("warning: model.safetensors will not load into the PyTorch module: " + gap);
  }
  say(fmt::format("The model is {}", (folder.path() / "model.onnx").string()));
  if (print) std::cout << summary << std::flush;
}

int train(const train_arguments& arguments) {
  namespace fs = std::filesystem;
  set_verbosity(arguments.quiet, arguments.verbose);
  const fs::path out = arguments.out;
  if (arguments.resume && out.empty()) throw input_error("--resume needs --out, the run's folder");
  auto file = arguments.file;
  if (arguments.resume && file.empty() && fs::exists(out / "job.toml")) file = out / "job.toml";
  const auto request = read_training_job(file, arguments.overrides);
  auto job = open_model(request);
  share_one_heap(job.cluster);
  check_local_data(job);
  if (arguments.resume) {
    job.checkpoints.folder = fs::absolute(out / checkpoint_folder);
    find_checkpoint(job);  // Before the folder is touched, since it may refuse the job.
  }
  observability watchers(request.dashboard, arguments.trace);
  std::optional<launcher> nodes(std::in_place, job.cluster);
  run_folder folder(out, request.resolved, arguments.resume);
  job.checkpoints.folder = fs::absolute(folder.path() / checkpoint_folder);

  for (const auto& warning : request.warnings) say("warning: " + warning);

  training_logger observer(job, folder, watchers.history());
  const auto outcome = run(job, nodes, observer, watchers);
  if (outcome.result)
    store_results(job, outcome, *outcome.result, observer, folder, arguments.json);
  observer.close();
  watchers.finish();
  if (outcome.cause) {
    say("error: " + outcome.cause->reason);
    return outcome.cause->bad_input ? exit_bad_input : exit_failed;
  }
  return outcome.end == run_end::interrupt ? interrupt_status() : 0;
}

}  // namespace

command train_command() {
  const auto to = std::make_shared<train_arguments>();
  return {
      "train", "Train a model across nodes",
      "covey train job.toml --set stop.accuracy=0.88 --out run",
      to->around(
          {{"--out", "DIR", "Where results go (default: the next free runs/NNN)", &to->out},
           {"--json", "", "Print the summary as JSON", &to->json},
           {"--resume", "", "Continue the run in --out from its newest checkpoint", &to->resume}}),
      [to] { return train(*to); }};
}

}  // namespace covey
