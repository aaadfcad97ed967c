#include "core/pipeline/node_memory.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace covey {
namespace {

constexpr std::uint64_t program_memory = 24 << 20;

std::uint64_t bytes_of(const model_outline& model, const std::vector<std::size_t>& tensors) {
  std::uint64_t bytes = 0;
  for (const auto tensor : tensors) bytes += model.tensors[tensor].bytes;
  return bytes;
}

}  // namespace

std::uint64_t idle_memory() { return program_memory + runtime_memory() + 2 * pipeline_link_window; }

std::uint64_t weight_memory(const model_outline& model, const pipeline_plan& plan,
                            std::size_t node) {
  std::uint64_t bytes = 0;
  for (const auto& lane : plan.lanes) {
    for (const auto& stage : lane) {
      if (stage.node != node) continue;
      for (auto layer = stage.layers.first; layer <= stage.layers.last; ++layer) {
        bytes += model.layers[layer].memory;
      }
    }
  }
  return bytes;
}

std::vector<std::uint64_t> node_memory(const model_outline& model, const pipeline_plan& plan,
                                       const cluster_figures& figures) {
  std::vector<std::uint64_t> memory(figures.nodes.size());
  for (const auto& lane : plan.lanes) {
    for (const auto& stage : lane) {
      // The whole window may wait before a stage, or behind it for a slow link.
      const auto ports = ports_of(model, stage.layers);
      const auto queued = std::max(bytes_of(model, ports.inputs), bytes_of(model, ports.outputs));
      memory[stage.node] += working_memory(model, stage.layers) + plan.window * queued;
    }
  }
  for (std::size_t node = 0; node < memory.size(); ++node) {
    if (memory[node] == 0) continue;
    memory[node] += idle_memory() + weight_memory(model, plan, node);
    if (node == figures.source) memory[node] += plan.window * bytes_of(model, model.inputs);
  }
  return memory;
}

std::uint64_t peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  std::uint64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

}  // namespace covey
