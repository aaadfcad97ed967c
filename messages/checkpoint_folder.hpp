#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/train/run_checkpoint.hpp"

// Which files there are, on the coordinator's disk and on a worker's.

namespace covey {

struct stored_checkpoint {
  std::filesystem::path file;
  run_checkpoint state;
};

std::filesystem::path checkpoint_path(const std::filesystem::path& folder, std::uint64_t step);

/// The newest that is sound to its last byte. `warn` hears of each newer one. Throws `input_error`
/// if it is of another version.
std::optional<stored_checkpoint> newest_checkpoint(
    const std::filesystem::path& folder, const std::function<void(const std::string&)>& warn);

/// Removes all others, and unfinished ones. What cannot be removed stays.
void keep_checkpoints(const std::filesystem::path& folder,
                      const std::vector<std::filesystem::path>& files);

/// One worker's states in one run. Others may share the folder.
class state_folder {
public:
  state_folder(std::filesystem::path folder, std::uint64_t run, std::uint32_t rank);

  std::filesystem::path path_of(std::uint64_t stamp) const;

  /// Nothing if the file is missing or damaged.
  std::optional<worker_state> load(std::uint64_t stamp) const;

  void keep(const std::vector<std::uint64_t>& stamps) const;

private:
  std::filesystem::path folder_;
  std::string prefix_;
};

}  // namespace covey
