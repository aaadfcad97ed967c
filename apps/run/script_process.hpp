#pragma once

#include <sys/types.h>

#include <map>
#include <optional>

#include "apps/run/node_line.hpp"

// Starting a user's script as a worker.

namespace covey {

struct script_command {
  command_line line;
  bool output_to_errors = false;  ///< So that standard output holds only covey's own.
  bool for_workers =
      false;  ///< The job's workers are scripts, even if there is no line to run here.
};

/// What the script's `covey.attach` is to know.
struct script_place {
  std::string address;
  std::string name;
  std::uint32_t rank = 0;
  std::uint32_t size = 1;
  std::string tls;
  std::optional<std::string> state;      ///< Unset for one of the coordinator's own workers.
  std::optional<std::uint32_t> threads;  ///< For OpenMP. Unset: as the environment has it.
  std::vector<std::string> required;
  std::string sent_log;
};

/// The coordinator's own workers get a process group each and no input, so that Ctrl-C reaches only
/// the coordinator. Any script is sent SIGTERM if the calling thread ends first. Throws
/// `input_error` if the program cannot be run.
pid_t start_script(const script_command& command, const script_place& place);

/// Throws `input_error` unless the command names a program that can be run.
void require_program(const command_line& line);

}  // namespace covey
