#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace covey {

/// An operator that depends on the model's inputs. Whatever is computed from constants alone
/// counts among the weights of the layers that read it.
struct outline_layer {
  std::string name;
  std::string type;
  double flops = 0;
  std::uint64_t weight_bytes = 0;
  std::uint64_t memory = 0;  ///< Resident bytes for its weights and their packed copies.
  /// ONNX Runtime is likely to fuse it with the layer before, so a cut between them costs more time
  /// than the layers' times say.
  bool fused = false;
};

struct outline_tensor {
  std::string name;
  std::optional<std::size_t> from;  ///< The layer that makes it; unset for an input of the model.
  std::vector<std::size_t> to;      ///< The layers that read it, in order.
  std::uint64_t bytes = 0;          ///< For the item that `infer_shapes` was given.
  bool can_be_sent = true;          ///< A string or a container can only enter or leave the model.
};

/// A model as a pipeline's planner sees it.
struct model_outline {
  std::vector<outline_layer> layers;  ///< In a topological order that keeps cuts narrow.
  std::vector<outline_tensor> tensors;
  std::vector<std::size_t> inputs;   ///< Tensors, in the model's order, as are the outputs.
  std::vector<std::size_t> outputs;  ///< Each is made by a layer.
};

/// Consecutive layers. Both ends belong to it.
struct layer_run {
  std::size_t first = 0;
  std::size_t last = 0;

  bool operator==(const layer_run&) const = default;
};

/// The tensors that a run of layers takes from outside, and those that are wanted outside: by later
/// layers, or as outputs of the model. Both in increasing order.
struct stage_ports {
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
};

stage_ports ports_of(const model_outline& model, layer_run run);

/// Resident bytes of a stage beside its layers' `memory`: the session and its activations.
std::uint64_t working_memory(const model_outline& model, layer_run run);

/// Resident bytes of ONNX Runtime itself, in a process that has run a stage.
std::uint64_t runtime_memory();

}  // namespace covey
