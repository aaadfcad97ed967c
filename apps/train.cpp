#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <iostream>

#include "apps/command.hpp"
#include "apps/job/preparation.hpp"
#include "apps/run/chronicle.hpp"
#include "apps/run/launcher.hpp"
#include "apps/run/summary.hpp"
#include "apps/terminal.hpp"
#include "core/graph/onnx_export.hpp"

namespace covey {
namespace {

struct train_arguments : job_arguments {
  std::string out;
  bool json = false;
};

run_outcome run(const training_job& job, launcher& nodes, run_observer& observer) {
  say(fmt::format("Training {} ({} parameters, {} classes) on {}.", job.settings.model.name,
                  format_count(job.model.layout.size()), job.model.classes,
                  format_count(job.cluster.count(node_role::worker), "worker")));
  auto training = start_training(nodes.actors(), job, nodes.take_listener(), observer);
  nodes.supervise({
      .ended =
          [&](auto time) { return training.outcome.wait_for(time) == std::future_status::ready; },
      .interrupted =
          [&] {
            say("Stopping at the last committed model. Ctrl-C again gives it up.");
            training.abort(std::nullopt);
          },
      .cannot_launch = training.abort,
      .casualty = training.abort,
  });
  return training.outcome.get();
}

void store_results(const training_job& job, const run_outcome& outcome, const milestone& model,
                   run_folder& folder, bool print) {
  folder.store("model.onnx", export_onnx(job.model, *model.model));
  const auto summary =
      summarise(job, outcome, model).dump(2, ' ', false, nlohmann::json::error_handler_t::replace) +
      '\n';
  folder.store("summary.json", summary);
  say_summary(job, outcome, model);
  say(fmt::format("The model is {}", (folder.path() / "model.onnx").string()));
  if (print) std::cout << summary << std::flush;
}

int train(const train_arguments& arguments) {
  const auto request = read_training_job(arguments.file, arguments.overrides);
  const auto job = prepare(request);
  launcher nodes(job.cluster);
  run_folder folder(arguments.out, request.resolved);

  for (const auto& warning : request.warnings) say("warning: " + warning);

  chronicle observer(job, folder);
  const auto outcome = run(job, nodes, observer);
  if (outcome.result) store_results(job, outcome, *outcome.result, folder, arguments.json);
  if (outcome.cause) {
    say("error: " + outcome.cause->reason);
    return outcome.cause->bad_input ? exit_bad_input : exit_failed;
  }
  return outcome.end == run_end::interrupt ? interrupt_status() : 0;
}

}  // namespace

command train_command() {
  const auto to = std::make_shared<train_arguments>();
  return {"train",
          "Train a model across nodes",
          "covey train job.toml --set stop.accuracy=0.88 --out run",
          {to->file_option(),
           to->set_option(),
           {"--out", "DIR", "Where results go (default: the next free runs/NNN)", &to->out},
           {"--json", "", "Print the summary as JSON", &to->json}},
          [to] { return train(*to); }};
}

}  // namespace covey
