#pragma once

#include <cstdint>
#include <vector>

#include "core/pipeline/plan.hpp"

// Estimates of the resident memory of a pipeline's nodes, in bytes.

namespace covey {

/// The bulk bytes that a peer may send to a node before the node has copied them out.
inline constexpr std::size_t pipeline_link_window = 4 << 20;

/// The memory of a station with no stage: the program, ONNX Runtime and the links' buffers.
std::uint64_t idle_memory();

/// The memory of the weights of a node's stages, with their packed copies.
std::uint64_t weight_memory(const model_outline& model, const pipeline_plan& plan,
                            std::size_t node);

/// The most memory that each node needs, with activations and full queues. Zero without a stage.
std::vector<std::uint64_t> node_memory(const model_outline& model, const pipeline_plan& plan,
                                       const cluster_figures& figures);

/// The measured peak of this process so far.
std::uint64_t peak_memory();

}  // namespace covey
