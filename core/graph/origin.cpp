#include "core/graph/origin.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace covey {

std::vector<std::vector<float>> assembly::split(std::span<const float> values) const {
  std::vector<float> joined(values.begin(), values.end());
  for (std::size_t index = 0; index < order.size(); ++index)
    std::ranges::copy(values.subspan(index * block, block), &joined[order[index] * block]);

  std::vector<std::vector<float>> pieces;
  pieces.reserve(parts.size());
  const float* next = joined.data();
  for (const auto& part : parts) {
    pieces.emplace_back(next, next + volume(part.dimensions));
    next += pieces.back().size();
  }
  return pieces;
}

void record_lstm_module(model_origin& origin, const graph& model, const operation& lstm,
                        const std::string& module, std::size_t depth) {
  const auto name = [&](const char* role) { return fmt::format("{}.{}_l{}", module, role, depth); };
  // ONNX orders the gates input, output, forget, cell; PyTorch input, forget, cell, output.
  for (std::size_t slot = 0; slot < lstm.parameters.size(); ++slot) {
    const auto& operand = model.parameters[lstm.parameters[slot]];
    const auto& size = operand.dimensions;
    if (slot < 2)
      origin.in_module[operand.name] = {
          {{name(slot == 0 ? "weight_ih" : "weight_hh"), {size[1], size[2]}}},
          volume(size) / 4,
          {0, 3, 1, 2}};
    else
      origin.in_module[operand.name] = {
          {{name("bias_ih"), {size[1] / 2}}, {name("bias_hh"), {size[1] / 2}}},
          size[1] / 8,
          {0, 3, 1, 2, 4, 7, 5, 6}};
  }
}

}  // namespace covey
