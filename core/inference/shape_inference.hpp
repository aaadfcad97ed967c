#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/formats/tensor_value.hpp"
#include "core/inference/layer_graph.hpp"
#include "core/inference/runtime.hpp"
#include "core/onnx/model_file.hpp"

namespace covey {

struct inferred_value {
  onnx::TypeProto type;  ///< Valid for every item.
  /// The tensor for the example item, with its values if it is small. For a value that cannot be
  /// sent, it is a tensor of bytes of about the same size.
  onnx::TensorProto sample;
  bool is_constant = false;  ///< Every item gives the sample's values, as for a fixed shape.
};

/// By name: every tensor of the outline, and every constant that a layer reads.
using inferred_values = std::map<std::string, inferred_value>;

bool can_be_sent(const onnx::TypeProto& type);
bool allows(const onnx::TypeProto& type, const tensor_shape& shape);
tensor_shape shape_of(const onnx::TensorProto& tensor);

/// The model is sound, but not with this item.
struct refused_item : onnxruntime_error {
  using onnxruntime_error::onnxruntime_error;
};

/// Runs the item through one layer at a time. Throws `onnxruntime_error` or `refused_item`, naming
/// the layer.
inferred_values infer_values(const layer_graph& graph, const weight_reader& weights,
                             const std::vector<tensor_value>& item);

/// The graph's structure, with the size of each tensor and the cost of each layer.
model_outline outline_of(const layer_graph& graph, const inferred_values& inferred);

/// The layers as a model of their own, whose inputs and outputs are their ports.
onnx::ModelProto stage_model(const layer_graph& graph, const inferred_values& inferred,
                             layer_run run);

}  // namespace covey
