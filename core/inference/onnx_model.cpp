#include "core/inference/onnx_model.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/inference/probe_format.hpp"
#include "core/inference/runtime.hpp"
#include "core/inference/shape_inference.hpp"
#include "core/inference/synthetic.hpp"
#include "core/onnx/package.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

tensor_spec spec_of(const std::string& name, const onnx::TypeProto& type) {
  tensor_spec spec{name, static_cast<element_type>(type.tensor_type().elem_type())};
  for (const auto& axis : type.tensor_type().shape().dim())
    spec.shape.push_back(axis.has_dim_value() ? std::max(axis.dim_value(), free_axis) : free_axis);
  return spec;
}

/// If the type gives no shape, or a wrong one, the sample gives the number of axes.
tensor_spec spec_of(const std::string& name, const onnx::TypeProto& type,
                    const onnx::TensorProto& sample) {
  auto spec = spec_of(name, type);
  spec.type = static_cast<element_type>(sample.data_type());
  if (!type.tensor_type().has_shape() || !allows(type, shape_of(sample)))
    spec.shape.assign(sample.dims().size(), free_axis);
  return spec;
}

std::vector<tensor_value> synthetic_item(const std::vector<tensor_spec>& inputs) {
  std::vector<tensor_value> item;
  for (auto spec : inputs) {
    std::ranges::replace(spec.shape, free_axis, 1);
    item.push_back(synthetic_tensor(spec.type, spec.shape));
  }
  return item;
}

onnx::ModelProto with_constants_as_initializers(onnx::ModelProto model) {
  auto& graph = *model.mutable_graph();
  google::protobuf::RepeatedPtrField<onnx::NodeProto> kept;
  for (auto& node : *graph.mutable_node()) {
    if (node.op_type() == "Constant" && node.domain().empty() && node.output_size() == 1 &&
        node.attribute_size() == 1 && node.attribute(0).has_t()) {
      auto& tensor = *graph.add_initializer() = node.attribute(0).t();
      tensor.set_name(node.output(0));
    } else {
      kept.Add(std::move(node));
    }
  }
  graph.mutable_node()->Swap(&kept);
  return model;
}

}  // namespace

struct onnx_model::parts {
  parts(const std::filesystem::path& path, model_file contents)
      : file(path.string()),
        graph(with_constants_as_initializers(std::move(contents.model))),
        weights(std::move(contents.weights)) {
    for (const auto tensor : graph.structure().inputs) {
      const auto& name = graph.structure().tensors[tensor].name;
      require_numbers("input", name, *graph.declared_type(name));
      inputs.push_back(spec_of(name, *graph.declared_type(name)));
    }
    for (const auto& output : graph.model().graph().output()) {
      if (output.has_type()) require_numbers("output", output.name(), output.type());
      outputs.push_back(spec_of(output.name(), output.type()));
    }
    for (const auto& entry : graph.model().metadata_props()) metadata[entry.key()] = entry.value();
  }

  void require_numbers(std::string_view role, const std::string& name,
                       const onnx::TypeProto& type) const {
    if (can_be_sent(type)) return;
    throw input_error(
        R"({}: {} "{}" is not a tensor of booleans, integers, or floats of 16 to 64 bits)", file,
        role, name);
  }

  void check(const std::vector<tensor_value>& item) const {
    if (item.size() != inputs.size())
      throw input_error("{} takes {} inputs, but was given {}", file, inputs.size(), item.size());
    for (std::size_t index = 0; index < item.size(); ++index) {
      const auto& [spec, value] = std::tie(inputs[index], item[index]);
      if (value.type == spec.type && allows(*graph.declared_type(spec.name), value.shape)) continue;
      throw input_error(R"({}: input "{}" must be {}, but is {})", file, spec.name,
                        describe(spec.type, spec.shape), describe(value.type, value.shape));
    }
  }

  void complete_specs() {
    for (auto& spec : inputs)
      spec = spec_of(spec.name, inferred.at(spec.name).type, inferred.at(spec.name).sample);
    const auto& structure = graph.structure();
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const auto& declared = graph.model().graph().output(static_cast<int>(index));
      const auto& known = inferred.at(structure.tensors[structure.outputs[index]].name);
      require_numbers("output", declared.name(), known.type);
      const bool has_shape = declared.type().tensor_type().has_shape();
      outputs[index] =
          spec_of(declared.name(), has_shape ? declared.type() : known.type, known.sample);
    }
  }

  const parts& with_shapes() const {
    if (outline.layers.empty())
      throw std::logic_error("infer_shapes has not been called on " + file);
    return *this;
  }

  std::string file;
  layer_graph graph;
  weight_reader weights;
  std::vector<tensor_spec> inputs;
  std::vector<tensor_spec> outputs;
  std::map<std::string, std::string> metadata;
  inferred_values inferred;
  model_outline outline;
};

onnx_model::onnx_model(const std::filesystem::path& file) try
    : parts_(std::make_unique<parts>(file, open_model_file(file))) {
} catch (const damaged_model& error) {
  throw error.about(file.string());
}

onnx_model::~onnx_model() = default;

const std::vector<tensor_spec>& onnx_model::inputs() const { return parts_->inputs; }
const std::vector<tensor_spec>& onnx_model::outputs() const { return parts_->outputs; }
const std::map<std::string, std::string>& onnx_model::metadata() const { return parts_->metadata; }
const model_outline& onnx_model::outline() const { return parts_->with_shapes().outline; }

void onnx_model::infer_shapes(const std::vector<tensor_value>& item) {
  auto& self = *parts_;
  if (!item.empty()) self.check(item);
  try {
    self.inferred =
        infer_values(self.graph, self.weights, item.empty() ? synthetic_item(self.inputs) : item);
  } catch (const onnxruntime_error& refusal) {
    throw input_error("{}: {}ONNX Runtime refuses {}", self.file,
                      item.empty() ? "given a made-up input with free axes of length 1, " : "",
                      refusal.what());
  }
  self.complete_specs();
  self.outline = outline_of(self.graph, self.inferred);
}

std::shared_ptr<const stage_package> onnx_model::package(layer_run run) const {
  const auto& self = parts_->with_shapes();
  if (run.first > run.last || run.last >= self.outline.layers.size())
    throw std::out_of_range(fmt::format("a model of {} layers has no layers {} to {}",
                                        self.outline.layers.size(), run.first, run.last));
  const auto ports = ports_of(self.outline, run);
  for (const auto* side : {&ports.inputs, &ports.outputs}) {
    for (const auto tensor : *side) {
      if (self.outline.tensors[tensor].can_be_sent) continue;
      throw input_error(R"(layers {} to {} cannot be a stage: "{}" cannot be sent between nodes)",
                        run.first, run.last, self.outline.tensors[tensor].name);
    }
  }
  return make_package(stage_model(self.graph, self.inferred, run), self.weights);
}

std::vector<std::byte> onnx_model::probe() const {
  return encode_probe(parts_->with_shapes().graph.model(), parts_->inferred);
}

}  // namespace covey
