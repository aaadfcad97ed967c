#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/inference/layer_graph.hpp"

namespace covey {

/// A decoder with a past, sorted into its decoder layers. Layer 0 has the embedding too, and the
/// last has the head. To tell the two apart, what `layer_graph` calls a layer is an operator here.
///
/// An operator that works on activations belongs to one layer. Any other, such as those that derive
/// lengths and masks, is copied into each stage that needs it.
class decoder_graph {
public:
  /// Throws `input_error` for a model that is no such decoder, and `damaged_model`. `head_size` is
  /// for a model that leaves it open.
  decoder_graph(onnx::ModelProto model, std::int64_t head_size);

  std::size_t layers() const { return pasts_.size(); }

  /// The attention operators can append to a cache that has room, and to several rows of different
  /// lengths at once.
  bool appends_in_place() const;

  /// Of a layer's keys and values.
  std::uint64_t cache_bytes_per_token(std::size_t layer) const;

  /// The activations that go from the layers before this one to it and beyond, without those that
  /// are only shapes.
  std::size_t activations_into(std::size_t layer) const;

  /// A model that takes the ports of `decoder_step.hpp` that it needs, and tensors of earlier
  /// stages under their own names.
  onnx::ModelProto stage_model(layer_run run) const;

private:
  const outline_tensor& tensor(std::size_t index) const {
    return graph_.structure().tensors[index];
  }
  const std::string& type_of(std::size_t op) const { return graph_.node(op).op_type(); }
  bool is_projection(std::size_t op) const;
  bool is_shape(std::size_t op) const { return type_of(op) == "Shape" || type_of(op) == "Size"; }
  bool is_open(std::size_t op) const { return is_bound_[op] && !layer_of_[op]; }

  void find_ports();
  void find_bound_operators();
  std::vector<std::size_t> open_ancestors(std::vector<std::size_t> tensors) const;
  void assign(const std::vector<std::size_t>& tensors, std::size_t layer);
  void assign_up_to_projections(const std::vector<std::size_t>& tensors, std::size_t layer);
  void assign_shapes();
  void find_head();

  std::vector<std::size_t> operators_of(layer_run run) const;
  /// Whether an activation is read after that layer.
  bool outlives(std::size_t index, std::size_t layer) const;
  onnx::TypeProto port_type(std::size_t index) const;

  layer_graph graph_;
  std::int64_t head_size_;
  std::vector<std::vector<std::size_t>> reads_;  ///< By operator: its tensors.
  std::vector<std::vector<std::size_t>> pasts_;  ///< By layer, as are the presents.
  std::vector<std::vector<std::size_t>> presents_;
  std::vector<std::optional<std::size_t>> past_layer_;  ///< By tensor.
  std::size_t logits_ = 0;
  std::size_t head_ = 0;        ///< The projection onto the vocabulary.
  std::vector<bool> is_bound_;  ///< By operator: it belongs to one layer.
  std::vector<std::optional<std::size_t>> layer_of_;
  std::vector<std::size_t> last_layer_;  ///< By operator: the last whose stage has it.
};

}  // namespace covey
