#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <iostream>
#include <utility>

#include "apps/commands.hpp"
#include "apps/job/preparation.hpp"
#include "apps/run/chronicle.hpp"
#include "apps/run/local_nodes.hpp"
#include "apps/run/summary.hpp"
#include "apps/terminal.hpp"
#include "core/graph/onnx_export.hpp"

namespace covey {
namespace {

constexpr int exit_by_signal = 128;

std::atomic<int> caught_signal = 0;

/// The first signal ends the run in order. A second Ctrl-C ends the process, and the nodes follow
/// when their links close.
void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto previous = std::signal(number, [](int caught) {
      if (caught_signal.exchange(caught) == SIGINT) _exit(exit_by_signal + caught);
    });
    if (number == SIGHUP && previous == SIG_IGN) std::signal(number, SIG_IGN);  // Under nohup.
  }
}

std::string for_a_shell(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  if (std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

void announce(const training_job& job, endpoint address) {
  const auto workers = job.cluster.count(node_role::worker);
  say(fmt::format("Training {} ({} parameters, {} classes) on {}.", job.settings.model.name,
                  format_count(job.model.layout.size()), job.model.classes,
                  format_count(workers, "worker")));
  if (!is_loopback(address.host)) {
    say(fmt::format("warning: {} is open to the network, unencrypted and with no authentication",
                    to_string(address)));
  }
  if (is_wildcard(address.host)) {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    address.host = name.data();
  }
  for (const auto& node : job.cluster.nodes) {
    if (node.launch != launch_kind::join) continue;
    say(fmt::format("Waiting for: covey node --join {} --name {}", to_string(address),
                    for_a_shell(node.name)));
  }
}

run_outcome run(const training_job& job, socket_handle listener, run_observer& observer) {
  auto address = local_endpoint(listener.get());
  announce(job, address);
  if (is_wildcard(address.host)) address.host = address.host == "::" ? "::1" : "127.0.0.1";

  runtime actors(2);
  local_nodes nodes;
  auto training = start_training(actors, job, std::move(listener), observer);
  try {
    for (const auto& node : job.cluster.nodes) nodes.launch(actors, node, address);
  } catch (const std::exception& error) {
    training.abort(failure{error.what()});
  }
  bool interrupted = false;
  while (training.outcome.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (caught_signal != 0 && !std::exchange(interrupted, true)) {
      say("Stopping at the last committed model. Ctrl-C again gives it up.");
      training.abort(std::nullopt);
    }
    if (const auto cause = nodes.casualty()) training.abort(cause);
  }
  show_status("");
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

}  // namespace

int train_command(const train_arguments& arguments) {
  const auto request = read_training_job(arguments.job_file, arguments.overrides);
  const auto job = prepare(request);
  auto listener = listen_on(job.cluster.listen);
  catch_signals();
  run_folder folder(arguments.out, request.resolved);

  for (const auto& warning : request.warnings) say("warning: " + warning);

  chronicle observer(job, folder);
  const auto outcome = run(job, std::move(listener), observer);
  if (outcome.result) store_results(job, outcome, *outcome.result, folder, arguments.json);
  if (outcome.cause) {
    say("error: " + outcome.cause->reason);
    return outcome.cause->bad_input ? exit_bad_input : exit_failed;
  }
  return outcome.end == run_end::interrupt ? exit_by_signal + caught_signal : 0;
}

}  // namespace covey
