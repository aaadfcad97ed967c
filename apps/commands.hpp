#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The subcommands. Each returns the exit status, or throws: `input_error` for 2, the rest for 1.

namespace covey {

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

struct train_arguments {
  std::string job_file;
  std::vector<std::string> overrides;
  std::string out;
  bool json = false;
};

int train_command(const train_arguments& arguments);

struct node_arguments {
  std::string join;
  std::string name;
  std::string data;
  std::optional<std::uint32_t> threads;
  bool launched = false;  ///< By a coordinator on this machine, which speaks for it.
};

int node_command(const node_arguments& arguments);

struct profile_arguments {
  std::string model;
  std::size_t batch = 32;
  int threads = 1;
  bool json = false;
};

int profile_command(const profile_arguments& arguments);

}  // namespace covey
