#pragma once

#include <filesystem>
#include <fstream>

#include "apps/json.hpp"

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
  std::filesystem::path path_;
  std::ofstream stream_;
};

}  // namespace covey
