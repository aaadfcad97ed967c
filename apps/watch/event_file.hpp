#pragma once

#include <filesystem>

#include "apps/json.hpp"
#include "apps/watch/log_file.hpp"

namespace covey {

/// A run's curves as TensorBoard reads them. Everything in it is in `metrics.jsonl` too.
class event_file {
public:
  /// Replaces any that an earlier start of this run left in `folder`.
  explicit event_file(const std::filesystem::path& folder);

  /// Takes an event of `metrics.jsonl`. Throws `std::system_error`.
  void add(const json& event);

private:
  void write(const std::string& record);

  double began_;  ///< Seconds since 1970.
  log_file file_;
};

}  // namespace covey
