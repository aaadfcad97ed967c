#include "apps/run/script_node.hpp"

#include <sys/wait.h>

#include <csignal>

#include "actors/worker/script_worker.hpp"
#include "apps/terminal.hpp"

namespace covey {
namespace {

constexpr int status_of_a_signal = 128;

void ask_for_place(script_place& place) {
  const script_worker asker({.address = place.address,
                             .name = place.name,
                             .tls = place.tls,
                             .state = "",
                             .only_asks = true,
                             .warn = say});
  const auto& task = asker.task();
  if (place.tls.empty() && place.name.empty()) place.name = task.name;
  place.rank = task.rank;
  place.size = task.workers;
  say(fmt::format("Starting the script as worker {} of {} at {}.", task.rank + 1, task.workers,
                  place.address));
}

}  // namespace

int run_script_node(const command_line& command, script_place place) {
  require_program(command);
  ask_for_place(place);
  const auto process = start_script({command}, place);
  // Ctrl-C reaches the script too, which is left to end in its own way.
  const auto before = std::signal(SIGINT, SIG_IGN);
  int status = 0;
  waitpid(process, &status, 0);
  std::signal(SIGINT, before);
  return WIFSIGNALED(status) ? status_of_a_signal + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace covey
