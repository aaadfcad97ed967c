#pragma once

#include <fmt/core.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/error_text.hpp"

namespace covey {

/// Something the user gave is wrong, and the message says what. The program exits with status 2.
/// Any other exception is a failure while running, with status 1.
class input_error : public std::runtime_error {
public:
  template <class... Args>
  explicit input_error(fmt::format_string<Args...> text, Args&&... args)
      : input_error(
            std::make_shared<const std::string>(fmt::format(text, std::forward<Args>(args)...))) {}

  /// The message with the marks of `private_cell`, for an error that wraps this one.
  const std::string& marked() const { return *marked_; }

private:
  explicit input_error(std::shared_ptr<const std::string> text)
      : std::runtime_error(shortened(with_cells(*text))), marked_(std::move(text)) {}

  std::shared_ptr<const std::string> marked_;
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
  std::string public_reason;  ///< If set, what other sites are told in place of `reason`.
};

inline failure failure_of(const std::exception& error) {
  const auto* bad_input = dynamic_cast<const input_error*>(&error);
  if (bad_input == nullptr) return {error.what()};
  return {error.what(), true, shortened(without_cells(bad_input->marked()))};
}

}  // namespace covey
