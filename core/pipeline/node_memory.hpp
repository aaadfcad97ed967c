#pragma once

#include <cstdint>
#include <vector>

#include "core/pipeline/plan.hpp"

// Resident bytes.

namespace covey {

/// The bulk that a peer may have under way to a node, before the node has copied it out.
inline constexpr std::size_t pipeline_link_window = 4 << 20;

/// Of a station that has no stage yet: the program, ONNX Runtime and the links' buffers.
std::uint64_t idle_memory();

/// Of the weights of a node's stages, with their packed copies.
std::uint64_t weight_memory(const model_outline& model, const pipeline_plan& plan,
                            std::size_t node);

/// At most, for each node, with activations and full queues. Zero for one that has no stage.
std::vector<std::uint64_t> node_memory(const model_outline& model, const pipeline_plan& plan,
                                       const cluster_figures& figures);

/// The most that this process has had so far.
std::uint64_t peak_memory();

}  // namespace covey
