#include "core/sync/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace covey {
namespace {

/// One for each tensor with that role, and a last one for the end of the list.
std::vector<std::string> labels_of(const model_manifest& model, tensor_role role) {
  std::vector<std::string> labels;
  for (const auto& tensor : model.tensors) {
    if (tensor.role != role) continue;
    labels.push_back(fmt::format("\"{}\" [{}]", tensor.name, fmt::join(tensor.shape, ", ")));
    if (!tensor.digest.empty()) labels.back() += fmt::format(" ({})", tensor.digest);
  }
  labels.emplace_back("no further tensor");
  return labels;
}

}  // namespace

std::size_t manifest_tensor::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

model_layout model_manifest::layout() const {
  model_layout result;
  for (const auto& tensor : tensors) {
    if (tensor.role != tensor_role::trained) continue;
    const auto& name = tensor.layer.empty() ? tensor.name : tensor.layer;
    if (result.layers.empty() || result.layers.back().name != name) {
      result.layers.push_back({name, tensor.kind, {}, {result.size(), 0}});
    }
    auto& last = result.layers.back();
    last.tensors.push_back({last.parameters.end(), tensor.size()});
    last.parameters.size += tensor.size();
  }
  return result;
}

std::size_t model_manifest::size(tensor_role role) const {
  std::size_t entries = 0;
  for (const auto& tensor : tensors) entries += tensor.role == role ? tensor.size() : 0;
  return entries;
}

std::optional<std::string> first_difference(const model_manifest& found,
                                            const model_manifest& expected, bool all) {
  using enum tensor_role;
  for (const auto role : {trained, statistic, frozen, constant}) {
    if (role == frozen && !all) break;
    const auto ours = labels_of(found, role);
    const auto theirs = labels_of(expected, role);
    if (const auto [a, b] = std::ranges::mismatch(ours, theirs); a != ours.end()) {
      return fmt::format("{}, not {}", *a, *b);
    }
  }
  return std::nullopt;
}

}  // namespace covey
