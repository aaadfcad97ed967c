#include "core/engine/fusion.hpp"

#include <algorithm>

#include "core/graph/operator.hpp"

namespace covey::engine {
namespace {

/// Every part must be whole blocks of channels, whichever block the CPU prefers.
bool joins_whole_blocks(const graph& model, const operation& op) {
  const auto is_whole = [&](std::size_t part) {
    return model.dimensions(part).size() == 3 && model.dimensions(part).front() % 16 == 0;
  };
  return definition_of(op).joins_inputs && op.integer("axis") == 1 &&
         std::ranges::all_of(op.inputs, is_whole);
}

/// By tensor: whether it has a reader that cannot take it in parts.
std::vector<bool> needed_whole(const graph& model) {
  std::vector<bool> needed(model.tensors.size());
  needed[model.operations.back().output] = true;
  for (auto op = model.operations.rbegin(); op != model.operations.rend(); ++op) {
    const bool takes_parts = definition_of(*op).fuses_neighbours ||
                             (joins_whole_blocks(model, *op) && !needed[op->output]);
    for (const auto input : op->inputs) needed[input] = needed[input] || !takes_parts;
  }
  return needed;
}

bool clamps_around_zero(const operation& op) {
  const auto range = definition_of(op).clamp_range;
  return range != nullptr && range(op).clamp(0.0F) == 0;
}

}  // namespace

std::vector<fused_operation> fuse(const graph& model) {
  std::vector<int> readers(model.tensors.size());
  for (const auto& op : model.operations)
    for (const auto input : op.inputs) ++readers[input];
  const auto needed = needed_whole(model);

  std::vector<std::vector<std::size_t>> parts(model.tensors.size());
  std::vector<fused_operation> fused;
  for (const auto& op : model.operations) {
    std::vector<std::size_t> inputs;
    for (const auto input : op.inputs) {
      if (parts[input].empty()) inputs.push_back(input);
      inputs.insert(inputs.end(), parts[input].begin(), parts[input].end());
    }
    const bool follows_normalisation =
        !fused.empty() && definition_of(*fused.back().op).fuses_neighbours &&
        fused.back().op->output == op.inputs.front() && readers[op.inputs.front()] == 1;
    if (!needed[op.output] && joins_whole_blocks(model, op)) {
      parts[op.output] = inputs;
    } else if (follows_normalisation && clamps_around_zero(op)) {
      fused.back().limits = definition_of(op).clamp_range(op);
      fused.back().output = op.output;
    } else {
      fused.push_back({&op, inputs, op.output});
    }
  }
  return fused;
}

}  // namespace covey::engine
