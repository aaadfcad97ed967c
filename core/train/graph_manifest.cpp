#include "core/train/graph_manifest.hpp"

namespace covey {

model_manifest manifest_of(const graph& model) {
  model_manifest manifest;
  for (const auto& op : model.operations) {
    for (const auto index : op.parameters) {
      const auto& operand = model.parameters[index];
      const auto& owner = model.layout.layers.at(op.layer);
      manifest.tensors.push_back({.name = operand.name,
                                  .shape = {operand.dimensions.begin(), operand.dimensions.end()},
                                  .role = operand.kept == storage::trained ? tensor_role::trained
                                          : operand.kept == storage::statistic
                                              ? tensor_role::statistic
                                              : tensor_role::frozen,
                                  .layer = owner.name,
                                  .kind = owner.kind});
    }
  }
  return manifest;
}

}  // namespace covey
