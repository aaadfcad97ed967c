#include "core/graph/import/document.hpp"

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/onnx/package.hpp"

namespace covey::import {
namespace {

/// In older opsets, broadcasting and several attributes have other meanings.
constexpr std::int64_t oldest_opset = 7;

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// `package` holds the values of external tensors. It is empty for a plain ONNX message.
template <class Stored, class Wanted = Stored>
std::vector<Wanted> entries_of(const onnx::TensorProto& in, const auto& typed,
                               std::string_view package) {
  const auto place = place_of(in);
  if (place && package.empty()) throw input_error("tensor \"{}\" lies in another file", in.name());
  const auto raw = place ? package.substr(place->offset, place->length.value_or(0))
                         : std::string_view(in.raw_data());
  const std::size_t count = product(integer_list(in.dims().begin(), in.dims().end()));
  const std::size_t present = raw.empty() ? typed.size() : raw.size() / sizeof(Stored);
  if (present != count || raw.size() % sizeof(Stored) != 0)
    throw input_error("tensor \"{}\" holds {} values, but its shape has {}", in.name(), present,
                      count);
  if (raw.empty()) return {typed.begin(), typed.end()};
  std::vector<Wanted> values(count);
  for (std::size_t index = 0; index < count; ++index) {
    Stored value;
    std::memcpy(&value, raw.data() + index * sizeof value, sizeof value);
    values[index] = static_cast<Wanted>(value);
  }
  return values;
}

constant read_constant(const onnx::TensorProto& in, std::string_view package) {
  const integer_list shape(in.dims().begin(), in.dims().end());
  using std::int32_t, std::int64_t, std::uint8_t;
  switch (in.data_type()) {
    case onnx::TensorProto::FLOAT:
      return real_constant(shape, entries_of<float>(in, in.float_data(), package));
    case onnx::TensorProto::DOUBLE:
      return real_constant(shape, entries_of<double, float>(in, in.double_data(), package));
    case onnx::TensorProto::INT64:
      return integer_constant(shape, entries_of<int64_t>(in, in.int64_data(), package));
    case onnx::TensorProto::INT32:
      return integer_constant(shape, entries_of<int32_t, int64_t>(in, in.int32_data(), package));
    case onnx::TensorProto::BOOL:
      return integer_constant(shape, entries_of<uint8_t, int64_t>(in, in.int32_data(), package));
    default:
      throw input_error("tensor \"{}\" has type {}; export the model in float32, unquantised",
                        in.name(), onnx::TensorProto::DataType_Name(in.data_type()));
  }
}

constant read_initializer(const onnx::TensorProto& in, std::string_view package) {
  auto value = read_constant(in, package);
  value.learned = value.reals != nullptr;
  if (value.learned) value.parts = {{in.name(), value.dimensions()}};
  return value;
}

port read_port(const onnx::ValueInfoProto& in) {
  port made{in.name(), in.type().tensor_type().elem_type()};
  for (const auto& axis : in.type().tensor_type().shape().dim())
    made.shape.push_back(std::max<std::int64_t>(axis.dim_value(), 0));
  return made;
}

body read_body(const onnx::GraphProto& in, int outputs, std::string_view package, document& file);

void read_attribute(const onnx::AttributeProto& in, node& out, std::string_view package,
                    document& file) {
  auto& all = out.attributes;
  if (in.type() == onnx::AttributeProto::INT) all[in.name()] = in.i();
  if (in.type() == onnx::AttributeProto::FLOAT) all[in.name()] = in.f();
  if (in.type() == onnx::AttributeProto::STRING) all[in.name()] = in.s();
  if (in.type() == onnx::AttributeProto::TENSOR) all[in.name()] = read_constant(in.t(), package);
  if (in.type() == onnx::AttributeProto::INTS)
    all[in.name()] = integer_list(in.ints().begin(), in.ints().end());
  if (in.type() == onnx::AttributeProto::FLOATS)
    all[in.name()] = real_constant({in.floats_size()}, {in.floats().begin(), in.floats().end()});
  if (in.type() == onnx::AttributeProto::STRINGS)
    all[in.name()] = fmt::to_string(fmt::join(in.strings(), " "));
  if (in.type() != onnx::AttributeProto::GRAPH) return;

  const auto& branch = out.branches[in.name()] =
      read_body(in.g(), in.g().output_size(), package, file);
  for (const auto& inner : branch.nodes)
    out.inputs.insert(out.inputs.end(), inner.inputs.begin(), inner.inputs.end());
}

body read_body(const onnx::GraphProto& in, int outputs, std::string_view package, document& file) {
  body made;
  for (const auto& output : in.output()) made.outputs.push_back(output.name());
  std::set<std::string> needed(made.outputs.begin(), made.outputs.begin() + outputs);
  for (auto at = in.node_size(); at-- > 0;) {
    const auto* next = &in.node(at);
    const auto is_needed = [&](const auto& name) { return !name.empty() && needed.contains(name); };
    if (std::ranges::none_of(next->output(), is_needed)) continue;
    node read{
        next->name().empty() ? next->output(0) : next->name(),
        is_standard(next->domain()) ? next->op_type() : next->domain() + "." + next->op_type(),
        {next->input().begin(), next->input().end()}};
    for (const auto& name : next->output()) read.outputs.push_back(is_needed(name) ? name : "");
    for (const auto& attribute : next->attribute()) read_attribute(attribute, read, package, file);
    needed.insert(read.inputs.begin(), read.inputs.end());
    made.nodes.push_back(std::move(read));
  }
  std::ranges::reverse(made.nodes);
  for (const auto& tensor : in.initializer())
    if (needed.contains(tensor.name()))
      file.initializers[tensor.name()] = read_initializer(tensor, package);
  return made;
}

/// PyTorch's legacy exporter stores equal tensors once, and gives the others their names back with
/// Identity nodes. They are separate parameters, which only happen to be equal now.
void separate_merged_tensors(document& file) {
  std::map<std::string, int> readers;
  for (const auto& reader : file.main.nodes)
    for (const auto& name : reader.inputs) ++readers[name];
  std::erase_if(file.main.nodes, [&](const node& copy) {
    if (copy.type != "Identity" || copy.inputs.size() != 1 || readers[copy.inputs[0]] < 2)
      return false;
    const auto found = file.initializers.find(copy.inputs[0]);
    if (found == file.initializers.end() || !found->second.learned) return false;
    (file.initializers[copy.outputs[0]] = found->second).parts[0].name = copy.outputs[0];
    return true;
  });
}

port only_input(const onnx::GraphProto& in) {
  std::set<std::string> stored;
  for (const auto& tensor : in.initializer()) stored.insert(tensor.name());
  std::vector<std::string> names;
  port found;
  for (const auto& input : in.input())
    if (!stored.contains(input.name())) {
      names.push_back(input.name());
      found = read_port(input);
    }
  if (names.size() != 1)
    throw input_error("training needs a model with one input, but it has {}: {}{}", names.size(),
                      fmt::join(names, ", "), attach_advice);
  if (found.shape.size() < 2)
    throw input_error("its input \"{}\" must state a batch axis and at least one more", found.name);
  return found;
}

}  // namespace

document read_document(const std::string& bytes) {
  const bool packaged = is_package(bytes);
  const auto in = packaged ? parse_model(model_in_package_bytes(bytes)) : parse_model(bytes);
  document file{
      .from_pytorch = in.producer_name() == "pytorch",
      .merges_equal_tensors = in.producer_name() == "pytorch" || in.producer_name() == "tf2onnx",
      .from_package = packaged,
      .input = only_input(in.graph()),
      .output = read_port(in.graph().output(0))};
  for (const auto& set : in.opset_import())
    if (is_standard(set.domain())) file.opset = set.version();
  if (file.opset < oldest_opset)
    throw input_error("it has opset {}; export it with {} or later", file.opset, oldest_opset);
  for (const auto& entry : in.metadata_props()) file.metadata[entry.key()] = entry.value();
  file.main = read_body(in.graph(), 1, packaged ? bytes : std::string_view(), file);
  separate_merged_tensors(file);
  return file;
}

}  // namespace covey::import
