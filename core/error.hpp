#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace covey {

/// Something the user gave is wrong, and the message says what. The program exits with status 2.
/// Any other exception is a failure while running, with status 1.
class input_error : public std::runtime_error {
public:
  template <class... Args>
  explicit input_error(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

/// A peer sent bytes that are damaged, or that make no sense at this point of the run.
class protocol_error : public std::runtime_error {
public:
  template <class... Args>
  explicit protocol_error(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

/// An error as a value, for passing between threads and nodes.
struct failure {
  std::string reason;
  bool bad_input = false;
};

inline failure failure_of(const std::exception& error) {
  return {error.what(), dynamic_cast<const input_error*>(&error) != nullptr};
}

}  // namespace covey
