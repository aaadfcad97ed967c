#include "apps/run/script_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <sstream>

#include "core/environment.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr int cannot_execute_script = 126;

std::vector<std::string> environment_for(const script_place& place) {
  std::map<std::string, std::string> own{{"COVEY_JOIN", place.address},
                                         {"COVEY_NAME", place.name},
                                         {"COVEY_RANK", std::to_string(place.rank)},
                                         {"COVEY_SIZE", std::to_string(place.size)},
                                         {"COVEY_TLS", place.tls},
                                         {"COVEY_STATE", place.state.value_or("")},
                                         {"COVEY_LAUNCHED", place.state ? "" : "1"}};
  if (place.threads) own["OMP_NUM_THREADS"] = std::to_string(*place.threads);
  // What the environment requires is never dropped.
  auto required = place.required;
  if (const auto inherited = environment_variable("COVEY_REQUIRE"); !inherited.empty())
    required.push_back(inherited);
  own["COVEY_REQUIRE"] = fmt::to_string(fmt::join(required, ","));
  if (!place.sent_log.empty()) own["COVEY_SENT_LOG"] = place.sent_log;
  std::vector<std::string> all;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string entry = *each;
    if (!own.contains(entry.substr(0, entry.find('=')))) all.push_back(entry);
  }
  for (const auto& [name, value] : own) {
    if (!value.empty()) all.push_back(fmt::format("{}={}", name, value));
  }
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](auto& word) { return word.data(); });
  return pointers;
}

bool is_program(const std::filesystem::path& file) {
  std::error_code missing;
  return is_regular_file(file, missing) && access(file.c_str(), X_OK) == 0;
}

}  // namespace

void require_program(const command_line& line) {
  const auto& name = line.front();
  std::istringstream folders(name.find('/') == name.npos ? environment_variable("PATH") : ".");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(std::filesystem::path(folder) / name)) return;
  }
  throw input_error("there is no program \"{}\" to run{}", name,
                    name.ends_with(".py") ? "; put python before it" : "");
}

pid_t start_script(const script_command& command, const script_place& place) {
  require_program(command.line);
  auto words = command.line;
  auto variables = environment_for(place);
  const auto arguments = pointers_to(words);
  const auto environment = pointers_to(variables);
  const pid_t process = fork();
  if (process < 0) throw fmt::system_error(errno, "cannot start {}", words.front());
  if (process > 0) return process;

  // Only system calls from here on, since the other threads' locks were copied too.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  std::signal(SIGPIPE, SIG_DFL);
  if (!place.state) {
    setpgid(0, 0);
    std::signal(SIGINT, SIG_DFL);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  }
  if (command.output_to_errors) dup2(STDERR_FILENO, STDOUT_FILENO);
  closefrom(STDERR_FILENO + 1);
  execvpe(arguments[0], arguments.data(), environment.data());
  _exit(cannot_execute_script);
}

}  // namespace covey
