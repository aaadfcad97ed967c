#include "apps/run/local_nodes.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <thread>

#include "actors/node.hpp"

namespace covey {
namespace {

/// In a process group of its own: Ctrl-C is for the coordinator, which ends the run in order.
pid_t spawn(std::vector<std::string> arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (auto& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t process = 0;
  const int error =
      posix_spawn(&process, pointers[0], nullptr, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a node");
  return process;
}

}  // namespace

local_nodes::~local_nodes() {
  const auto deadline = now() + seconds(2);
  while (!processes_.empty() && now() < deadline) {
    if (!casualty()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  for (const auto& [process, name] : processes_) {
    kill(process, SIGKILL);
    waitpid(process, nullptr, 0);
  }
}

void local_nodes::launch(runtime& actors, const node_spec& node, const endpoint& coordinator) {
  if (node.launch == launch_kind::in_process) {
    start_node(actors, dial(coordinator, seconds(10)), {.name = node.name});
  } else if (node.launch == launch_kind::process) {
    const auto process = spawn({std::filesystem::read_symlink("/proc/self/exe"), "node", "--join",
                                to_string(coordinator), "--name=" + node.name, "--launched"});
    processes_[process] = node.name;
  }
}

std::optional<failure> local_nodes::casualty() {
  for (auto each = processes_.begin(); each != processes_.end();) {
    int status = 0;
    if (waitpid(each->first, &status, WNOHANG) == 0) {
      ++each;
      continue;
    }
    const auto name = each->second;
    each = processes_.erase(each);
    if (WIFSIGNALED(status)) {
      return failure{fmt::format("node \"{}\" died: {}", name, strsignal(WTERMSIG(status)))};
    }
    if (WEXITSTATUS(status) != 0) {
      return failure{fmt::format("node \"{}\" ended with status {}", name, WEXITSTATUS(status))};
    }
  }
  return std::nullopt;
}

}  // namespace covey
