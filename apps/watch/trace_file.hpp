#pragma once

#include <filesystem>
#include <fstream>
#include <map>

#include "core/watch/report.hpp"

namespace covey {

/// A Chrome trace, written as spans come in. Each node is a process, with a track for its compute
/// and one for each direction of each link. Used by one thread at a time.
class trace_file {
public:
  /// Throws `input_error` if it cannot be written. An earlier file stays until there are spans.
  explicit trace_file(std::filesystem::path path);

  void add(const node_report& node);

  /// Closes the file, and prints its path or a warning.
  void finish();

private:
  struct track {
    std::size_t process = 0;
    std::size_t thread = 0;
  };

  track track_of(const std::string& node, const std::string& name);
  void begin_event();

  std::filesystem::path path_;
  std::ofstream stream_;
  bool begun_ = false;
  instant start_ = now();
  std::map<std::string, std::size_t> processes_;
  std::map<std::pair<std::string, std::string>, track> tracks_;
  std::uint64_t dropped_ = 0;
};

}  // namespace covey
