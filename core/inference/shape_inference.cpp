#include "core/inference/shape_inference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/inference/heap.hpp"
#include "core/inference/runtime.hpp"
#include "core/onnx/encoded_value.hpp"
#include "core/onnx/package.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

bool is_fixed(const onnx::TensorShapeProto::Dimension& axis) {
  return axis.has_dim_value() && axis.dim_value() >= 0;
}

bool has_fixed_shape(const onnx::TypeProto& type) {
  return type.tensor_type().has_shape() &&
         std::ranges::all_of(type.tensor_type().shape().dim(), is_fixed);
}

void clear_shape(onnx::TypeProto& type) {
  if (type.has_tensor_type()) type.mutable_tensor_type()->clear_shape();
}

onnx::TensorProto sample_of(const tensor_value& value) {
  onnx::TensorProto sample;
  const bool is_encoded = value.type == element_type::encoded;
  sample.set_data_type(static_cast<int>(is_encoded ? element_type::uint8 : value.type));
  for (const auto length : value.shape) sample.add_dims(length);
  if (!is_encoded && value.bytes.size() <= small_tensor_bytes)
    sample.mutable_raw_data()->assign(reinterpret_cast<const char*>(value.bytes.data()),
                                      value.bytes.size());
  return sample;
}

/// A constant input stays a port, but the layers read a constant, as they would in the whole model.
void add_inputs(onnx::GraphProto& stage, const model_outline& structure,
                const inferred_values& inferred, const stage_ports& ports) {
  for (const auto tensor : ports.inputs) {
    const auto& name = structure.tensors[tensor].name;
    const auto& known = inferred.at(name);
    auto& input = *stage.add_input();
    input.set_name(known.is_constant ? name + " (unread)" : name);
    *input.mutable_type() = known.type;
    if (known.is_constant) (*stage.add_initializer() = known.sample).set_name(name);
  }
}

void add_output(onnx::GraphProto& stage, const std::string& name, const onnx::TypeProto* type) {
  auto& output = *stage.add_output();
  output.set_name(name);
  if (type == nullptr || !type->has_tensor_type()) return;
  output.mutable_type()->mutable_tensor_type()->set_elem_type(type->tensor_type().elem_type());
}

class shape_tracer {
public:
  shape_tracer(const layer_graph& graph, const weight_reader& weights)
      : graph_(graph), structure_(graph.structure()), weights_(weights) {}

  inferred_values run(const std::vector<tensor_value>& item) && {
    for (std::size_t index = 0; index < item.size(); ++index) {
      const auto& name = structure_.tensors[structure_.inputs[index]].name;
      inferred_[name] = {*graph_.declared_type(name), sample_of(item[index])};
      alive_[name] = to_runtime(item[index], graph_.declared_type(name));
    }
    for (std::size_t layer = 0; layer < structure_.layers.size(); ++layer) {
      try {
        run_layer(layer);
      } catch (const onnxruntime_error& refusal) {
        const auto& failed = structure_.layers[layer];
        const auto reason =
            fmt::format(R"(layer "{}" ({}): {})", failed.name, failed.type, refusal.what());
        if (is_running_) throw refused_item(reason);
        throw onnxruntime_error(reason);
      }
    }
    return std::move(inferred_);
  }

private:
  void run_layer(std::size_t layer) {
    const auto ports = ports_of(structure_, {layer, layer});
    auto model = graph_.body({layer, layer});
    auto& piece = *model.mutable_graph();
    add_inputs(piece, structure_, inferred_, ports);
    for (const auto tensor : ports.outputs) {
      const auto& name = structure_.tensors[tensor].name;
      add_output(piece, name, graph_.declared_type(name));
    }
    for (const auto& name : graph_.constants_of(layer)) {
      if (const auto* tensor = graph_.initializer(name)) {
        inferred_[name].sample.set_data_type(tensor->data_type());
        *inferred_[name].sample.mutable_dims() = tensor->dims();
      } else if (!inferred_.contains(name)) {
        add_output(piece, name, nullptr);
      }
    }

    // A shape that is computed from constants is known only once they are folded.
    auto optimise = piece.node_size() > 1 ? optimisation::constants : optimisation::none;
    // Kernels take sparse weights only by packing them.
    if (piece.sparse_initializer_size() > 0) optimise = optimisation::full;
    runtime_session session(folder_.write(*make_package(model, weights_)), {.optimise = optimise});
    std::vector<runtime_value> inputs;
    std::uint64_t input_bytes = 0;
    for (const auto tensor : ports.inputs) {
      const auto& input = structure_.tensors[tensor];
      inputs.push_back(alive_.at(input.name));
      input_bytes += stored_bytes(inferred_.at(input.name).sample).value_or(0);
      if (input.to.back() == layer) alive_.erase(input.name);
    }
    is_running_ = true;
    const auto outputs = session.run(inputs);
    is_running_ = false;

    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const auto& name = piece.output(static_cast<int>(index)).name();
      auto& known = inferred_[name] =
          describe_value(session.output_type(index), outputs[index], input_bytes);
      if (index >= ports.outputs.size()) continue;
      // Subgraphs' shapes come from the file, and ONNX Runtime does not check them.
      if (graph_.has_subgraphs(layer)) clear_shape(known.type);
      known.is_constant = known.sample.has_raw_data() && has_constant_output(layer, ports);
      if (!structure_.tensors[ports.outputs[index]].to.empty()) alive_[name] = outputs[index];
    }
  }

  static inferred_value describe_value(onnx::TypeProto type, const runtime_value& value,
                                       std::uint64_t input_bytes) {
    inferred_value known{.type = std::move(type)};
    if (can_be_sent(known.type)) {
      known.sample = sample_of(from_runtime(value));
      if (!allows(known.type, shape_of(known.sample))) clear_shape(known.type);
    } else {
      known.sample.set_data_type(onnx::TensorProto::UINT8);
      known.sample.add_dims(static_cast<std::int64_t>(input_bytes));
    }
    return known;
  }

  bool has_constant_output(std::size_t layer, const stage_ports& ports) const {
    const auto& node = graph_.node(layer);
    const bool reads_shape =
        node.domain().empty() && (node.op_type() == "Shape" || node.op_type() == "Size");
    return !graph_.is_random(layer) && std::ranges::all_of(ports.inputs, [&](auto tensor) {
      const auto& known = inferred_.at(structure_.tensors[tensor].name);
      return known.is_constant || (reads_shape && has_fixed_shape(known.type));
    });
  }

  const layer_graph& graph_;
  const model_outline& structure_;
  const weight_reader& weights_;
  package_folder folder_;
  inferred_values inferred_;
  std::map<std::string, runtime_value> alive_;
  bool is_running_ = false;
};

}  // namespace

bool can_be_sent(const onnx::TypeProto& type) { return is_plain(type.tensor_type().elem_type()); }

bool allows(const onnx::TypeProto& type, const tensor_shape& shape) {
  const auto suits = [](const auto& axis, auto length) {
    return !is_fixed(axis) || axis.dim_value() == length;
  };
  return !type.tensor_type().has_shape() ||
         std::ranges::equal(type.tensor_type().shape().dim(), shape, suits);
}

tensor_shape shape_of(const onnx::TensorProto& tensor) {
  return {tensor.dims().begin(), tensor.dims().end()};
}

inferred_values infer_values(const layer_graph& graph, const weight_reader& weights,
                             const std::vector<tensor_value>& item) {
  const low_memory_scope heap;
  return shape_tracer(graph, weights).run(item);
}

onnx::ModelProto stage_model(const layer_graph& graph, const inferred_values& inferred,
                             layer_run run) {
  const auto& structure = graph.structure();
  const auto ports = ports_of(structure, run);
  auto model = graph.body(run);
  auto& stage = *model.mutable_graph();
  add_inputs(stage, structure, inferred, ports);
  for (const auto tensor : ports.outputs) {
    const auto& name = structure.tensors[tensor].name;
    add_output(stage, name, &inferred.at(name).type);
  }
  // The file may know shapes that ONNX Runtime cannot infer, and some of its fusions need them.
  for (std::size_t index = 0; index < structure.tensors.size(); ++index) {
    const auto& tensor = structure.tensors[index];
    if (!tensor.from || *tensor.from < run.first || *tensor.from > run.last) continue;
    const auto* declared = graph.declared_type(tensor.name);
    if (declared == nullptr || !can_be_sent(*declared) ||
        !allows(*declared, shape_of(inferred.at(tensor.name).sample)) ||
        std::ranges::binary_search(ports.outputs, index)) {
      continue;
    }
    auto& value = *stage.add_value_info();
    value.set_name(tensor.name);
    *value.mutable_type() = *declared;
  }
  return model;
}

}  // namespace covey
