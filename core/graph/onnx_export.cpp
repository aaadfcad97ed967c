#include "core/graph/onnx_export.hpp"

#include <fmt/core.h>
#include <onnx/onnx_pb.h>

#include <bit>
#include <initializer_list>
#include <stdexcept>
#include <vector>

namespace covey {
namespace {

// The versions of ONNX 1.8: every operator that we write is in it, and old runtimes read it.
constexpr std::int64_t ir_version = 7;
constexpr std::int64_t opset = 13;

void describe_batch(onnx::ValueInfoProto& value, const std::string& name,
                    std::initializer_list<std::size_t> sample_dimensions) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("N");
  for (const auto size : sample_dimensions)
    type.mutable_shape()->add_dim()->set_dim_value(static_cast<std::int64_t>(size));
}

void write_parameter(onnx::TensorProto& out, const parameter& trained,
                     std::span<const float> values) {
  static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");
  out.set_name(trained.name);
  out.set_data_type(onnx::TensorProto::FLOAT);
  for (const auto size : trained.dimensions) out.add_dims(static_cast<std::int64_t>(size));
  out.set_raw_data(values.data(), values.size_bytes());
}

void write_attribute(onnx::AttributeProto& out, const std::string& name, const attribute& value) {
  out.set_name(name);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    out.set_type(onnx::AttributeProto::INT);
    out.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&value)) {
    out.set_type(onnx::AttributeProto::FLOAT);
    out.set_f(*real);
  } else {
    out.set_type(onnx::AttributeProto::INTS);
    for (const auto item : std::get<integer_list>(value)) out.add_ints(item);
  }
}

void write_operations(onnx::GraphProto& out, const graph& model) {
  auto tensors = model.tensors;
  for (const auto& op : model.operations) {
    if (op.type == "Dropout") {
      tensors[op.output].name = tensors[op.inputs.front()].name;
      continue;
    }
    auto& node = *out.add_node();
    node.set_name(op.name);
    node.set_op_type(op.type);
    for (const auto index : op.inputs) node.add_input(tensors[index].name);
    for (const auto index : op.parameters) node.add_input(model.parameters[index].name);
    node.add_output(tensors[op.output].name);
    for (const auto& [name, value] : op.attributes)
      write_attribute(*node.add_attribute(), name, value);
  }
}

}  // namespace

std::string export_onnx(const graph& model, std::span<const float> parameters) {
  if (parameters.size() != model.layout.size())
    throw std::invalid_argument(fmt::format("model \"{}\" has {} parameters, but {} were given",
                                            model.name, model.layout.size(), parameters.size()));
  onnx::ModelProto file;
  file.set_ir_version(ir_version);
  file.set_producer_name("covey");
  file.add_opset_import()->set_version(opset);

  auto& out = *file.mutable_graph();
  out.set_name(model.name);
  describe_batch(*out.add_input(), model.tensors.front().name,
                 {model.input.channels, model.input.height, model.input.width});
  describe_batch(*out.add_output(), model.tensors[model.operations.back().output].name,
                 {model.classes});
  for (const auto& trained : model.parameters)
    write_parameter(*out.add_initializer(), trained, trained.place.of(parameters));
  write_operations(out, model);
  return file.SerializeAsString();
}

}  // namespace covey
