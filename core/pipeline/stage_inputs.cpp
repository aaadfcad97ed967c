#include "core/pipeline/stage_inputs.hpp"

#include <algorithm>

namespace covey {

std::vector<stage_run> stage_inputs::put(const labelled_tensor& tensor) {
  const auto item = tensor.label.item;
  oldest_ = std::max(oldest_, tensor.label.oldest);
  waiting_.erase(waiting_.begin(), waiting_.lower_bound({oldest_, 0}));
  std::vector<stage_run> runs;
  for (std::size_t stage = 0; stage < stages_.size() && item >= oldest_; ++stage) {
    const auto& wanted = stages_[stage].inputs;
    const auto port = std::ranges::find(wanted, tensor.label.tensor);
    if (port == wanted.end()) continue;
    auto& held = waiting_[{item, stage}];
    held.inputs.resize(wanted.size());
    held.inputs[port - wanted.begin()] = tensor.value;
    if (++held.filled < wanted.size()) continue;
    runs.push_back({stage, item, std::move(held.inputs)});
    waiting_.erase({item, stage});
  }
  return runs;
}

}  // namespace covey
