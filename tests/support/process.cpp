#include "tests/support/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace covey::testing {
namespace {

constexpr std::chrono::minutes patience{4};

struct process_status {
  char state = 'X';
  pid_t parent = 0;
};

process_status status_of(pid_t id) {
  const auto text = read_file(fmt::format("/proc/{}/stat", id));
  process_status status;
  std::istringstream(text.substr(text.rfind(')') + 1)) >> status.state >> status.parent;
  return status;
}

void redirect(int descriptor, const std::filesystem::path& file, int flags) {
  dup2(open(file.c_str(), flags | O_CLOEXEC, 0600), descriptor);
}

}  // namespace

words operator+(words first, const words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  return content.str();
}

void wait_until(std::string_view what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(fmt::format("gave up waiting for {}", what));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

bool is_running(pid_t id) {
  const auto state = status_of(id).state;
  return state != 'X' && state != 'Z';
}

process::process(words command) {
  std::vector<char*> arguments;
  for (auto& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (id_ > 0) return;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, streams_ / "output", O_WRONLY | O_CREAT);
  redirect(STDERR_FILENO, streams_ / "errors", O_WRONLY | O_CREAT);
  execvp(arguments[0], arguments.data());
  std::perror(arguments[0]);
  _exit(127);
}

process::~process() {
  if (status_) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::vector<pid_t> process::children() const {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const pid_t other =
        static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (other > 0 && status_of(other).parent == id_) found.push_back(other);
  }
  return found;
}

bool process::ended() {
  if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  return status_.has_value();
}

int process::wait() {
  wait_until("a process to end", [&] { return ended(); });
  return status_.value_or(0);
}

std::string process::await_line(std::string_view text) {
  std::string rest;
  wait_until(text, [&] {
    const bool over = ended();
    const auto said = errors();
    const auto start = said.find(text);
    if (const auto end = said.find('\n', start); end != std::string::npos) {
      rest = said.substr(start, end - start).substr(text.size());
      return true;
    }
    if (over) throw std::runtime_error(fmt::format("no \"{}\" in:\n{}", text, said));
    return false;
  });
  return rest;
}

std::string output_of(const words& command) {
  process child(command);
  if (child.wait() != 0) {
    throw std::runtime_error(fmt::format("{} failed: {}", fmt::join(command, " "), child.errors()));
  }
  return child.output();
}

}  // namespace covey::testing
