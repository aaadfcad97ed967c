#include "core/graph/onnx_export.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <set>

#include "core/graph/operator.hpp"
#include "core/graph/origin.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

/// The oldest that has every operator, so that old runtimes read the file.
std::int64_t opset_for(const graph& model) {
  std::int64_t opset = 0;
  for (const auto& op : model.operations) opset = std::max(opset, definition_of(op).opset);
  return opset;
}

/// Whether the model takes texts of any length.
bool has_free_length(const graph& model) {
  return model.task == task_kind::next_token &&
         std::ranges::all_of(model.operations, &operator_definition::any_length, definition_of);
}

void describe(onnx::ValueInfoProto& value, const std::string& name, std::int32_t element,
              const integer_list& shape, bool free_length) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(element);
  for (const auto length : shape) {
    auto& axis = *type.mutable_shape()->add_dim();
    if (length < 0)
      axis.set_dim_param("N");
    else if (free_length && type.shape().dim_size() == 2)
      axis.set_dim_param("T");
    else
      axis.set_dim_value(length);
  }
}

void write_attribute(onnx::AttributeProto& out, const std::string& name, const attribute& value) {
  out.set_name(name);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    out.set_type(onnx::AttributeProto::INT);
    out.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&value)) {
    out.set_type(onnx::AttributeProto::FLOAT);
    out.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    out.set_type(onnx::AttributeProto::STRING);
    out.set_s(*text);
  } else {
    out.set_type(onnx::AttributeProto::INTS);
    for (const auto item : std::get<integer_list>(value)) out.add_ints(item);
  }
}

/// Writes a graph. The private methods return the name of the value that they add.
class proto_writer final : public graph_writer {
public:
  proto_writer(onnx::GraphProto& out, const graph& model, const model_origin& origin)
      : out_(out), model_(model), origin_(origin) {
    for (const auto& operand : model.parameters) taken_.insert(operand.name);
    for (const auto& [name, made] : origin.in_file)
      for (const auto& part : made.parts) taken_.insert(part.name);
  }

  void write(std::span<const float> parameters, std::span<const float> statistics) {
    const auto& last = model_.tensors[model_.operations.back().output];
    const auto output = origin_.output_name.empty() ? last.name : origin_.output_name;
    taken_.insert({model_.tensors.front().name, output});

    name_list tensors(model_.tensors.size());
    tensors.front() = write_input();
    std::string result;
    for (const auto& op : model_.operations) {
      name_prefix_ = op.name;
      name_list inputs;
      for (const auto index : op.inputs) inputs.push_back(tensors[index]);
      for (const auto index : op.parameters) {
        const auto& operand = model_.parameters[index];
        inputs.push_back(
            write_parameter(operand, values_of(model_, operand, parameters, statistics)));
      }
      const auto custom = definition_of(op).write;
      result = tensors[op.output] =
          custom == nullptr ? node(op.type, inputs, op.attributes) : custom(*this, op, inputs);
    }

    name_prefix_ = "ending";
    if (!origin_.final_activation.empty()) result = node(origin_.final_activation, {result});
    const bool reshaped = !origin_.output_shape.empty();
    if (reshaped) node("Reshape", {result, integers(origin_.output_shape)});
    out_.mutable_node()->rbegin()->set_output(0, output);
    describe(*out_.add_output(), output, float_type,
             reshaped ? origin_.output_shape : with_batch(last.dimensions),
             !reshaped && has_free_length(model_));
  }

private:
  std::int64_t opset() const override { return opset_for(model_); }
  const dimension_list& dimensions(const operation& op) const override {
    return model_.dimensions(op.output);
  }

  std::string fresh_name() {
    auto name = name_prefix_;
    for (int count = 1; !taken_.insert(name).second; ++count)
      name = name_prefix_ + "_" + std::to_string(count);
    return name;
  }

  std::string node(const std::string& type, const name_list& inputs,
                   const attribute_map& attributes = {}) override {
    auto& made = *out_.add_node();
    made.set_name(fresh_name());
    made.set_op_type(type);
    for (const auto& input : inputs) made.add_input(input);
    made.add_output(made.name());
    for (const auto& [name, value] : attributes)
      write_attribute(*made.add_attribute(), name, value);
    return made.name();
  }

  template <class T>
  std::string initializer(const std::string& name, const dimension_list& dimensions,
                          std::span<const T> values) {
    static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");
    auto& made = *out_.add_initializer();
    made.set_name(name);
    made.set_data_type(std::is_same_v<T, float> ? float_type : int64_type);
    made.mutable_dims()->Add(dimensions.begin(), dimensions.end());
    made.set_raw_data(values.data(), values.size_bytes());
    return name;
  }

  std::string integers(const integer_list& values) override {
    return initializer(fresh_name(), {values.size()}, std::span(values));
  }

  std::string scalar(const float value) override {
    return initializer(fresh_name(), {}, std::span(&value, 1));
  }

  std::string write_input() {
    const auto& input = model_.tensors.front();
    auto shape = with_batch(input.dimensions);
    if (origin_.channels_last) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    describe(*out_.add_input(), input.name, origin_.input_type, shape, has_free_length(model_));

    name_prefix_ = input.name;
    auto name = input.name;
    const bool tokens =
        std::ranges::any_of(model_.operations, &operator_definition::reads_tokens, definition_of);
    const std::int64_t wanted = tokens ? int64_type : float_type;
    if (origin_.input_type != wanted) name = node("Cast", {name}, {{"to", wanted}});
    if (!origin_.channels_last) return name;
    return node("Transpose", {name}, {{"perm", integer_list{0, 3, 1, 2}}});
  }

  /// Writes the initializers that the original file had, and nodes that join them into the
  /// parameter.
  std::string write_parameter(const parameter& operand, std::span<const float> values) {
    const auto found = origin_.in_file.find(operand.name);
    if (found == origin_.in_file.end())
      return initializer(operand.name, operand.dimensions, values);

    const auto& [parts, block, order] = found->second;
    const auto pieces = found->second.split(values);
    name_list rows;
    for (std::size_t index = 0; index < parts.size(); ++index)
      rows.push_back(node("Reshape", {initializer(parts[index].name, parts[index].dimensions,
                                                  std::span(pieces[index])),
                                      integers({-1, static_cast<std::int64_t>(block)})}));
    auto name = rows.size() == 1 ? rows[0] : node("Concat", rows, {{"axis", 0}});
    if (!order.empty()) name = node("Gather", {name, integers({order.begin(), order.end()})});
    return node("Reshape",
                {name, integers({operand.dimensions.begin(), operand.dimensions.end()})});
  }

  onnx::GraphProto& out_;
  const graph& model_;
  const model_origin& origin_;
  std::set<std::string> taken_;
  std::string name_prefix_;  ///< The start of the names that `fresh_name` makes.
};

/// Makes the large tensors external, and returns the file that holds them.
std::string move_weights_out(onnx::GraphProto& out, std::size_t model_bytes,
                             const std::string& file) {
  constexpr std::size_t alignment = 64;
  std::string weights;
  weights.reserve(model_bytes + alignment * out.initializer_size());
  for (auto& tensor : *out.mutable_initializer()) {
    if (tensor.raw_data().size() <= small_tensor_bytes) continue;
    const auto offset = (weights.size() + alignment - 1) / alignment * alignment;
    weights.resize(offset);
    weights += tensor.raw_data();
    set_place(tensor, {file, offset, tensor.raw_data().size()});
  }
  return weights;
}

}  // namespace

onnx_files export_onnx(const graph& model, std::span<const float> parameters,
                       std::span<const float> statistics,
                       const std::map<std::string, std::string>& metadata, std::uint64_t limit,
                       const std::string& weights_file) {
  require_sizes(model, parameters, statistics);
  const model_origin none;
  const auto& origin = model.origin ? *model.origin : none;
  const auto opset = opset_for(model);

  onnx::ModelProto file;
  file.set_ir_version(opset >= 19 ? 9 : opset >= 15 ? 8 : 7);
  file.set_producer_name("covey");
  file.add_opset_import()->set_version(opset);
  auto entries = metadata;
  entries.insert(origin.metadata.begin(), origin.metadata.end());
  for (const auto& [key, value] : entries) {
    auto& entry = *file.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  file.mutable_graph()->set_name(model.name);
  proto_writer(*file.mutable_graph(), model, origin).write(parameters, statistics);
  const auto size = file.ByteSizeLong();
  auto weights =
      size < limit ? std::string() : move_weights_out(*file.mutable_graph(), size, weights_file);
  return {file.SerializeAsString(), std::move(weights)};
}

}  // namespace covey
