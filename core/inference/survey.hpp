#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/formats/tensor_value.hpp"
#include "core/inference/layer_graph.hpp"
#include "core/onnx/model_file.hpp"

namespace covey {

struct value_facts {
  onnx::TypeProto type;  ///< What holds for every item.
  /// The surveyed item's tensor, with its values if it is small. A value that cannot travel has
  /// bytes of about its size in its place.
  onnx::TensorProto sample;
  bool settled = false;  ///< The sample's values hold for every item, as a fixed shape's do.
};

/// By name: every tensor of the outline, and every constant that a layer reads.
using model_facts = std::map<std::string, value_facts>;

bool can_travel(const onnx::TypeProto& type);
bool allows(const onnx::TypeProto& type, const tensor_shape& shape);
tensor_shape shape_of(const onnx::TensorProto& tensor);

/// Runs the item through one layer at a time. Throws `runtime_refusal`, naming the layer.
model_facts survey_layers(const layer_graph& graph, const weight_reader& weights,
                          const std::vector<tensor_value>& item);

/// The layers as a model of their own, whose inputs and outputs are their ports.
onnx::ModelProto stage_model(const layer_graph& graph, const model_facts& facts, layer_run run);

}  // namespace covey
