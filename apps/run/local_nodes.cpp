#include "apps/run/local_nodes.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include <utility>
#include "actors/node.hpp"
#include "apps/command.hpp"

namespace covey {
namespace {

// As ssh and the remote shell report them.
constexpr int cannot_execute = 126;
constexpr int not_found = 127;
constexpr int ssh_failed = 255;

constexpr seconds shortest_ssh_pause{1};
constexpr seconds longest_ssh_pause{60};

/// The child gets its own process group, so that Ctrl-C reaches only the coordinator.
pid_t spawn(command_line arguments, int input, int errors) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (auto& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  // Whatever a remote login prints must stay out of the job's results.
  posix_spawn_file_actions_adddup2(&files, errors, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  pid_t process = 0;
  const int error =
      posix_spawnp(&process, pointers[0], &files, &attributes, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw fmt::system_error(error, "cannot start {}", arguments.front());
  return process;
}

std::string last_line(std::FILE* file) {
  std::string tail(1024, '\0');
  const auto size = lseek(fileno(file), 0, SEEK_END);
  const auto count =
      pread(fileno(file), tail.data(), tail.size(), std::max<off_t>(0, size - std::ssize(tail)));
  tail.resize(std::max<ssize_t>(count, 0));
  tail.erase(tail.find_last_not_of("\r\n") + 1);
  tail.erase(0, tail.rfind('\n') + 1);
  if (constexpr std::string_view label = "error: "; tail.starts_with(label)) {
    tail.erase(0, label.size());
  }
  return tail;
}

failure explain_ssh(const node_spec& node, int status, const std::string& last_error) {
  auto reason = last_error;
  if (status == ssh_failed) {
    reason = fmt::format("ssh failed, and must work without a prompt: {}", last_error);
  } else if (status == not_found || status == cannot_execute) {
    reason += "; install covey there, or set node.program to its path";
  } else if (status != exit_failed && status != exit_bad_input) {
    reason = fmt::format("it ended with status {}: {}", status, last_error);
  }
  return {fmt::format("node \"{}\" on {}: {}", node.name, node.host, reason),
          status == exit_bad_input};
}

/// `errors` is null unless the process was an ssh.
failure explain(const node_spec& node, int status, std::FILE* errors) {
  if (WIFSIGNALED(status)) {
    return {fmt::format("{}node \"{}\" died: {}", errors != nullptr ? "the ssh of " : "", node.name,
                        strsignal(WTERMSIG(status)))};
  }
  if (errors != nullptr) return explain_ssh(node, WEXITSTATUS(status), last_line(errors));
  return {fmt::format("node \"{}\" ended with status {}", node.name, WEXITSTATUS(status))};
}

failure explain_script(const node_spec& node, int status) {
  const auto how = WIFSIGNALED(status) ? fmt::format("died: {}", strsignal(WTERMSIG(status)))
                                       : fmt::format("ended with status {}", WEXITSTATUS(status));
  return {fmt::format("the script of \"{}\" {}", node.name, how)};
}

}  // namespace

local_nodes::local_nodes() {
  if (pipe2(input_pipe_.data(), O_CLOEXEC) != 0)
    throw fmt::system_error(errno, "cannot start nodes");
}

local_nodes::~local_nodes() {
  for (const int end : input_pipe_) close(end);
  // A script's group has its children too, such as the processes of a DataLoader.
  for (const auto& [process, each] : processes_) {
    if (each.is_script) kill(-process, SIGINT);
  }
  const auto deadline = now() + seconds(runs_scripts() ? 10 : 2);
  while (!processes_.empty() && now() < deadline) {
    if (!next_exit()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  for (const auto& [process, each] : processes_) {
    kill(each.is_script ? -process : process, SIGKILL);
    waitpid(process, nullptr, 0);
  }
}

void local_nodes::launch(runtime& actors, const topology& cluster, const node_spec& node,
                         const endpoint& address) {
  if (node.launch == launch_kind::in_process) {
    start_node(actors, dial(from_this_machine(address), seconds(10)),
               {.name = node.name, .is_coordinators_own = true});
  } else if (node.launch == launch_kind::process) {
    start({node, local_line(cluster, node, address)});
  } else if (node.launch == launch_kind::ssh) {
    start({node, ssh_line(cluster, node, address)});
  }
}

void local_nodes::launch_script(const node_spec& node, const script_command& command,
                                const script_place& place) {
  processes_.emplace(start_script(command, place), child{.node = node, .is_script = true});
}

std::vector<std::string> local_nodes::running_scripts() const {
  std::vector<std::string> names;
  for (const auto& [process, each] : processes_) {
    if (each.is_script) names.push_back(each.node.name);
  }
  return names;
}

std::optional<process_exit> local_nodes::next_exit() {
  for (auto each = processes_.begin(); each != processes_.end();) {
    const auto current = each++;
    int status = 0;
    if (waitpid(current->first, &status, WNOHANG) == 0) continue;
    auto dead = std::move(processes_.extract(current).mapped());
    if (dead.is_script)
      return process_exit{dead.node.name, explain_script(dead.node, status), status};
    if (status == 0) continue;
    process_exit death{dead.node.name, explain(dead.node, status, dead.errors.get())};
    const bool restarted = dead.pause > seconds::zero();
    const bool disconnected = WIFSIGNALED(status) || WEXITSTATUS(status) == ssh_failed;
    // A restarted node is refused until the coordinator has noticed that the old one is gone.
    if (dead.errors && (disconnected || (restarted && death.cause.bad_input))) {
      schedule_restart(std::move(dead));
    } else if (WIFSIGNALED(status)) {
      killed_.push_back(std::move(dead));
    }
    if (!restarted) return death;
  }
  return std::nullopt;
}

void local_nodes::restart_due() {
  while (!restarts_.empty() && restarts_.begin()->first <= now()) {
    start(std::move(restarts_.extract(restarts_.begin()).mapped()));
  }
}

bool local_nodes::revive() {
  if (killed_.empty()) return false;
  for (auto& each : std::exchange(killed_, {})) restarts_.emplace(now(), std::move(each));
  return true;
}

void local_nodes::start(child next) {
  if (next.node.launch == launch_kind::ssh) {
    next.errors.reset(fdopen(memfd_create("ssh", MFD_CLOEXEC), "a+"));
    if (!next.errors) throw fmt::system_error(errno, "cannot start ssh");
  }
  next.started = now();
  const auto process =
      spawn(next.line, input_pipe_[0], next.errors ? fileno(next.errors.get()) : STDERR_FILENO);
  processes_.emplace(process, std::move(next));
}

void local_nodes::schedule_restart(child lost) {
  const bool ran_long = now() - lost.started > longest_ssh_pause;
  lost.pause = ran_long ? shortest_ssh_pause
                        : std::clamp(2 * lost.pause, shortest_ssh_pause, longest_ssh_pause);
  const auto due = now() + lost.pause;
  restarts_.emplace(due, std::move(lost));
}

}  // namespace covey
