#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// Each subcommand describes itself, in its own file. Only main.cpp knows the parser.

namespace covey {

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

struct option {
  std::string name;   ///< `--flag`, or `WORD` for a positional argument.
  std::string value;  ///< What the help calls its value, such as `DIR`.
  std::string help;   ///< Empty for an option that is not for users.
  std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<std::uint32_t>*,
               std::optional<double>*>
      target;
  bool required = false;
  std::uint32_t most = 1024;  ///< A whole number is from 1 to this; any other is above 0.
  bool may_be_zero = false;
};

struct command {
  std::string name;
  std::string purpose;
  std::string example;
  std::vector<option> options;
  /// Owns what the options point to. Returns the exit status, or throws: `input_error` for 2, and
  /// anything else for 1.
  std::function<int()> run;
  std::vector<command> subcommands;
  std::vector<std::string>* script = nullptr;  ///< For the words after `--`, if it takes a command.
};

/// What the commands that take a job have in common.
struct job_arguments {
  std::string file;
  std::vector<std::string> overrides;

  option file_option() { return {"JOB", "", "A TOML job file; --set alone will do too", &file}; }
  option set_option() { return {"--set", "KEY=VALUE", "Override a key of the job", &overrides}; }
};

/// And those that run it.
struct run_arguments : job_arguments {
  std::string trace;
  bool quiet = false;
  bool verbose = false;

  /// `options`, between those of the job and those of the run.
  std::vector<option> around(std::vector<option> options) {
    options.insert(options.begin(), {file_option(), set_option()});
    options.insert(
        options.end(),
        {{"--trace", "FILE", "Write every node's compute and transfers, for Perfetto", &trace},
         {"-q,--quiet", "", "Print only warnings and errors", &quiet},
         {"-v,--verbose", "", "Print every event too", &verbose}});
    return options;
  }
};

}  // namespace covey
