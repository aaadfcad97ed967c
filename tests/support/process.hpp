#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/scratch_folder.hpp"

namespace covey::testing {

using words = std::vector<std::string>;

words operator+(words first, const words& second);

/// Empty for a file that is not there.
std::string read_file(const std::filesystem::path& file);

/// Throws, naming `what`, if the condition is still false long after any machine would have met it.
void wait_until(std::string_view what, const std::function<bool()>& condition);

/// False for a zombie too, since an orphan may never be reaped in a container.
bool is_running(pid_t id);

/// A child that leads its own process group, as a shell's job does. It is killed with this object,
/// and with the test program.
class process {
public:
  explicit process(words command);
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  pid_t id() const { return id_; }
  std::vector<pid_t> children() const;

  /// What it has written so far.
  std::string output() const { return read_file(streams_ / "output"); }
  std::string errors() const { return read_file(streams_ / "errors"); }

  bool ended();

  /// The exit status, or minus the signal that killed it.
  int wait();

  /// The rest of the first line of standard error that holds `text`. Throws if it ends without one.
  std::string await_line(std::string_view text);

private:
  scratch_folder streams_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// Runs a command to its end, and throws unless it succeeds.
std::string output_of(const words& command);

}  // namespace covey::testing
