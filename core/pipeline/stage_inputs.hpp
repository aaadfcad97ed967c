#pragma once

#include <map>
#include <vector>

#include "core/pipeline/tensor_parts.hpp"

namespace covey {

struct stage_run {
  std::size_t stage = 0;
  std::uint64_t item = 0;
  std::vector<tensor_value> inputs;
};

/// Holds a station's tensors until a stage has all that it needs for an item.
class stage_inputs {
public:
  explicit stage_inputs(std::vector<stage_task> stages = {}) : stages_(std::move(stages)) {}

  const std::vector<stage_task>& stages() const { return stages_; }

  /// Returns the runs whose inputs this tensor completes. An item that failed elsewhere never
  /// completes, and is dropped once a label shows that it is finished.
  std::vector<stage_run> put(const labelled_tensor& tensor);

  std::uint64_t oldest() const { return oldest_; }
  std::size_t waiting() const { return waiting_.size(); }

private:
  struct slots {
    std::vector<tensor_value> inputs;
    std::size_t filled = 0;
  };

  std::vector<stage_task> stages_;
  std::map<std::pair<std::uint64_t, std::size_t>, slots> waiting_;  ///< By item and stage.
  std::uint64_t oldest_ = 0;
};

}  // namespace covey
