#include "core/inference/outline.hpp"

#include <algorithm>
#include <numeric>

namespace covey {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

bool holds(layer_run run, std::size_t layer) { return run.first <= layer && layer <= run.last; }

bool made_in(layer_run run, const outline_tensor& tensor) {
  return tensor.from && holds(run, *tensor.from);
}

bool read_in(layer_run run, const outline_tensor& tensor) {
  const auto reader = std::ranges::lower_bound(tensor.to, run.first);
  return reader != tensor.to.end() && *reader <= run.last;
}

bool wanted_after(const model_outline& model, layer_run run, std::size_t tensor) {
  const auto& readers = model.tensors[tensor].to;
  return (!readers.empty() && readers.back() > run.last) ||
         std::ranges::find(model.outputs, tensor) != model.outputs.end();
}

/// Weights are packed one layer at a time, and that layer's weights briefly have extra copies.
std::uint64_t temporary_copies(const outline_layer& layer) {
  if (layer.type == "Gather") return 0;
  return layer.type == "Conv" ? std::max(3 * layer.weight_bytes, layer.memory) : layer.weight_bytes;
}

/// The most bytes of tensors that are alive at once.
std::uint64_t peak_activations(const model_outline& model, layer_run run) {
  std::vector<std::int64_t> alive(run.last - run.first + 2);
  for (std::size_t index = 0; index < model.tensors.size(); ++index) {
    const auto& tensor = model.tensors[index];
    const bool made = made_in(run, tensor);
    if (!made && !read_in(run, tensor)) continue;
    const auto first_layer = made ? tensor.from.value_or(0) : run.first;
    const bool stays = !made || tensor.to.empty() || wanted_after(model, run, index);
    const auto last_layer = stays ? run.last : tensor.to.back();
    alive[first_layer - run.first] += static_cast<std::int64_t>(tensor.bytes);
    alive[last_layer - run.first + 1] -= static_cast<std::int64_t>(tensor.bytes);
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  return static_cast<std::uint64_t>(std::ranges::max(alive));
}

}  // namespace

stage_ports ports_of(const model_outline& model, layer_run run) {
  stage_ports ports;
  for (std::size_t index = 0; index < model.tensors.size(); ++index) {
    if (made_in(run, model.tensors[index])) {
      if (wanted_after(model, run, index)) ports.outputs.push_back(index);
    } else if (read_in(run, model.tensors[index])) {
      ports.inputs.push_back(index);
    }
  }
  return ports;
}

std::uint64_t working_memory(const model_outline& model, layer_run run) {
  std::uint64_t loading = 0;
  for (auto layer = run.first; layer <= run.last; ++layer)
    loading = std::max(loading, temporary_copies(model.layers[layer]));
  // ONNX Runtime's arena keeps the first run's buffers beside the block that it plans for later
  // runs, and a change of layout holds a tensor twice.
  return 2 * mebibyte + loading + 3 * peak_activations(model, run);
}

std::uint64_t runtime_memory() { return 24 * mebibyte; }

}  // namespace covey
