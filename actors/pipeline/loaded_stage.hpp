#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/pipeline/protocol.hpp"

namespace covey {

struct stage_outcome {
  std::vector<tensor_value> outputs;  ///< Empty if it refused all that it was given.
  std::vector<item_failure> refused;  ///< Without their generation.
  std::uint32_t items = 1;            ///< As in `stage_timer::run`, as is the next.
  std::uint32_t more_rows = 0;
};

/// A stage in memory. What arrives for it is an item, a bundle of items, or a language model's
/// step.
class loaded_stage {
public:
  virtual ~loaded_stage() = default;

  /// It has the same outcome if it is repeated.
  virtual stage_outcome run(std::uint64_t item, const std::vector<tensor_value>& inputs,
                            bool is_bundle) = 0;
};

/// Throws `input_error`.
std::unique_ptr<loaded_stage> load_stage(const std::filesystem::path& package, int threads,
                                         const cache_settings& cache);

}  // namespace covey
