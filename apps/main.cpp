#include <CLI/CLI.hpp>

#include <csignal>
#include <functional>

#include "apps/commands.hpp"
#include "apps/plan/schedule_command.hpp"
#include "apps/terminal.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

/// Adds a subcommand that runs `command` on the arguments which its options fill in.
template <class Arguments>
std::pair<CLI::App*, Arguments*> add_command(CLI::App& parent, const std::string& name,
                                             const std::string& purpose, const std::string& example,
                                             int (*command)(const Arguments&), int& status) {
  const auto arguments = std::make_shared<Arguments>();
  auto* options = parent.add_subcommand(name, purpose)->footer("Example:\n  " + example);
  options->callback([=, &status] { status = command(*arguments); });
  return {options, arguments.get()};
}

void add_train(CLI::App& app, int& status) {
  const auto [options, to] =
      add_command(app, "train", "Train a model across nodes",
                  "covey train job.toml --set stop.accuracy=0.88 --out run", train_command, status);
  options->add_option("JOB", to->job_file, "A TOML job file; without one, the default job");
  options->add_option("--set", to->overrides, "Override a key of the job")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  options->add_option("--out", to->out, "Where results go (default: the next free runs/NNN)")
      ->type_name("DIR");
  options->add_flag("--json", to->json, "Print the summary as JSON");
}

void add_node(CLI::App& app, int& status) {
  const auto [options, to] = add_command(
      app, "node", "Lend this machine to a job",
      "covey node --join 192.168.1.5:7000 --name shed --data /srv/digits", node_command, status);
  options->add_option("--join", to->join, "The coordinator")->type_name("HOST:PORT")->required();
  options->add_option("--name", to->name, "The place to take (default: the first free one)")
      ->type_name("NAME");
  options->add_option("--data", to->data, "This node's own data")->type_name("PATH");
  options->add_option("--threads", to->threads, "Threads for compute (default: as the job says)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  options->add_flag("--launched", to->launched)->group("");
}

void add_profile(CLI::App& app, int& status) {
  const auto [options, to] =
      add_command(app, "profile", "Time a model's layers on this machine",
                  "covey profile vgg16s --batch 16", profile_command, status);
  options->add_option("MODEL", to->model, "A built-in model")->required();
  options->add_option("--batch", to->batch, "Samples in a step (default: 32)")
      ->type_name("N")
      ->check(CLI::Range(1, 1 << 16).description(""));
  options->add_option("--threads", to->threads, "Threads for compute (default: 1)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  options->add_flag("--json", to->json, "Print the table as JSON");
}

void add_plan(CLI::App& app, int& status) {
  const std::string example = "covey plan schedule problem.json";
  auto* plan = app.add_subcommand("plan", "Solve a planning problem from a file");
  plan->footer("Example:\n  " + example)->require_subcommand(1);
  const auto [options, to] =
      add_command(*plan, "schedule", "Group layers into transfers that overlap compute", example,
                  plan_schedule_command, status);
  options->add_option("FILE", to->file, "The layers' times, as JSON")->required();
  options->add_flag("--json", to->json, "Print the best plan as JSON, in place of the timelines");
}

int run(int count, char** arguments) {
  CLI::App app("Train one neural network on a few small machines, over a slow network.", "covey");
  app.set_version_flag("--version", "covey " COVEY_VERSION);
  app.footer("Example:\n  covey train --set stop.accuracy=0.88");
  app.require_subcommand(0, 1);
  int status = 0;
  add_train(app, status);
  add_node(app, status);
  add_profile(app, status);
  add_plan(app, status);
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw input_error("{}; see --help", error.what());
  }
  if (app.get_subcommands().empty()) throw input_error("a command is needed; see covey --help");
  return status;
}

}  // namespace
}  // namespace covey

int main(int count, char** arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return covey::run(count, arguments);
  } catch (const covey::input_error& error) {
    covey::say(std::string("error: ") + error.what());
    return covey::exit_bad_input;
  } catch (const std::exception& error) {
    covey::say(std::string("error: ") + error.what());
    return covey::exit_failed;
  }
}
