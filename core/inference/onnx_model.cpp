#include "core/inference/onnx_model.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/inference/probe_format.hpp"
#include "core/inference/runtime.hpp"
#include "core/inference/shape_inference.hpp"
#include "core/inference/synthetic.hpp"
#include "core/onnx/encoded_value.hpp"
#include "core/onnx/package.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

/// The lengths that made-up items give to free axes, in turn. A convolution needs more than 1.
constexpr std::array made_up_lengths{1, 8, 32, 64, 224, 256};
constexpr std::uint64_t largest_made_up_input = 64 << 20;

constexpr auto trigger_name = "(no input)";

value_kind kind_of(const onnx::TypeProto& type) {
  if (type.has_sequence_type()) return value_kind::sequence;
  if (type.has_map_type()) return value_kind::map;
  if (type.has_optional_type()) return value_kind::optional;
  return type.tensor_type().elem_type() == onnx::TensorProto::STRING ? value_kind::text
                                                                     : value_kind::tensor;
}

tensor_spec spec_of(const std::string& name, const onnx::TypeProto& type) {
  const auto& tensor = type.tensor_type();
  tensor_spec spec{
      name,
      can_be_sent(type) ? static_cast<element_type>(tensor.elem_type()) : element_type::encoded,
      {},
      kind_of(type),
      !tensor.has_shape()};
  for (const auto& axis : tensor.shape().dim())
    spec.shape.push_back(axis.has_dim_value() ? std::max(axis.dim_value(), free_axis) : free_axis);
  return spec;
}

/// If the type gives no shape, or a wrong one, the sample gives the number of axes.
tensor_spec spec_of(const std::string& name, const onnx::TypeProto& type,
                    const onnx::TensorProto& sample) {
  auto spec = spec_of(name, type);
  if (spec.type == element_type::encoded) return spec;
  if (spec.any_rank || !allows(type, shape_of(sample)))
    spec.shape.assign(sample.dims().size(), free_axis);
  spec.any_rank = false;
  return spec;
}

/// A batch of one, with that length on other free axes. Empty if it cannot be made up.
std::vector<tensor_value> made_up_item(const std::vector<tensor_spec>& inputs,
                                       std::int64_t length) {
  std::vector<tensor_value> item;
  for (auto spec : inputs) {
    if (spec.any_rank) spec.shape = {1, length};
    if (spec.shape.size() > 1 && spec.shape[0] == free_axis) spec.shape[0] = 1;
    std::ranges::replace(spec.shape, free_axis, length);
    const auto size = byte_count(spec.type, spec.shape);
    const bool is_text = spec.kind == value_kind::text;
    if ((spec.type == element_type::encoded && !is_text) ||
        (length > 1 && size > largest_made_up_input))
      return {};
    item.push_back(is_text ? encode_text({spec.shape, std::vector<std::string>(size, "1")})
                           : synthetic_tensor(spec.type, spec.shape));
  }
  return item;
}

/// An input that has a default counts only if it is `supplied`. A model needs one to run on.
onnx::ModelProto with_inputs(onnx::ModelProto model, const std::set<std::string>& supplied) {
  auto& graph = *model.mutable_graph();
  auto& stored = *graph.mutable_initializer();
  bool has_input = false;
  for (const auto& input : graph.input()) {
    const auto found =
        std::ranges::find(stored, input.name(), [](auto& tensor) { return tensor.name(); });
    has_input = has_input || found == stored.end() || supplied.contains(input.name());
    if (found != stored.end() && supplied.contains(input.name())) stored.erase(found);
  }
  if (has_input) return model;
  auto& trigger = *graph.add_input();
  trigger.set_name(trigger_name);
  trigger.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
  trigger.mutable_type()->mutable_tensor_type()->mutable_shape();
  return model;
}

}  // namespace

struct onnx_model::parts {
  parts(const std::filesystem::path& path, model_file contents,
        const std::set<std::string>& supplied)
      : file(path.string()),
        graph(with_constants_as_initializers(with_inputs(std::move(contents.model), supplied))),
        weights(std::move(contents.weights)) {
    for (const auto tensor : graph.structure().inputs) {
      const auto& name = graph.structure().tensors[tensor].name;
      inputs.push_back(spec_of(name, *graph.declared_type(name)));
    }
    for (const auto& output : graph.model().graph().output()) {
      outputs.push_back(spec_of(output.name(), output.type()));
    }
    for (const auto& entry : graph.model().metadata_props()) metadata[entry.key()] = entry.value();
  }

  void check(const std::vector<tensor_value>& item) const {
    if (item.size() != inputs.size())
      throw input_error("{} takes {} inputs, but was given {}", file, inputs.size(), item.size());
    for (std::size_t index = 0; index < item.size(); ++index) {
      const auto& [spec, value] = std::tie(inputs[index], item[index]);
      if (fits(value, spec)) continue;
      throw input_error(R"({}: input "{}" must be {}, but is {})", file, spec.name, describe(spec),
                        describe(value.type, value.shape));
    }
  }

  void complete_specs() {
    const auto& structure = graph.structure();
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const auto& declared = graph.model().graph().output(static_cast<int>(index));
      const auto& known = inferred.at(structure.tensors[structure.outputs[index]].name);
      const bool has_shape = declared.type().tensor_type().has_shape();
      outputs[index] =
          spec_of(declared.name(), has_shape ? declared.type() : known.type, known.sample);
    }
  }

  /// Returns why ONNX Runtime refuses the item, if it does.
  std::optional<std::string> survey(const std::vector<tensor_value>& item) try {
    inferred = infer_values(graph, weights, item);
    complete_specs();
    outline = outline_of(graph, inferred);
    return std::nullopt;
  } catch (const refused_item& refusal) {
    return fmt::format("ONNX Runtime refuses {}", refusal.what());
  } catch (const onnxruntime_error& refusal) {
    throw input_error("{}: ONNX Runtime refuses {}", file, refusal.what());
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

onnx_model::onnx_model(const std::filesystem::path& file, const std::set<std::string>& supplied) try
    : parts_(std::make_unique<parts>(file, open_model_file(file), supplied)) {
} catch (const damaged_model& error) {
  throw error.about(file.string());
}

onnx_model::~onnx_model() = default;

const std::vector<tensor_spec>& onnx_model::inputs() const { return parts_->inputs; }
const std::vector<tensor_spec>& onnx_model::outputs() const { return parts_->outputs; }
const std::map<std::string, std::string>& onnx_model::metadata() const { return parts_->metadata; }
const model_outline& onnx_model::outline() const { return parts_->with_shapes().outline; }

std::string onnx_model::last_operator(std::size_t output) const {
  constexpr std::array only_arrange{"Identity", "Reshape", "Cast",
                                    "Flatten",  "Squeeze", "Unsqueeze"};
  const auto& nodes = parts_->graph.model().graph().node();
  auto tensor = outputs().at(output).name;
  for (auto at = nodes.size(); at-- > 0;) {
    if (std::ranges::count(nodes[at].output(), tensor) == 0) continue;
    if (std::ranges::count(only_arrange, nodes[at].op_type()) == 0 || nodes[at].input().empty())
      return nodes[at].op_type();
    tensor = nodes[at].input(0);
  }
  return "";
}

std::optional<std::vector<tensor_value>> onnx_model::only_item() const {
  return inputs().front().name == trigger_name ? std::optional(made_up_item(inputs(), 1))
                                               : std::nullopt;
}

void onnx_model::infer_shapes(const std::vector<tensor_value>& item) {
  auto& self = *parts_;
  if (!item.empty()) {
    self.check(item);
    if (const auto refusal = self.survey(item)) throw unfit_item("{}", *refusal);
    return;
  }
  std::optional<std::string> refusal = "its type needs a real one";
  const bool is_free = std::ranges::any_of(self.inputs, [](const tensor_spec& spec) {
    return spec.any_rank || std::ranges::count(spec.shape, free_axis) > 0;
  });
  for (const auto length : std::span(made_up_lengths).first(is_free ? made_up_lengths.size() : 1)) {
    if (const auto made = made_up_item(self.inputs, length); !made.empty())
      refusal = self.survey(made);
    if (!refusal) return;
  }
  throw unfit_item("no made-up input fits {}: {}", self.file, refusal.value_or(""));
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
