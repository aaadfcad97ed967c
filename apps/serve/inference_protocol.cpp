#include "apps/serve/inference_protocol.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "apps/serve/json_tensor.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

using nlohmann::json;
using kind = json::value_t;

constexpr auto json_length_header = "Inference-Header-Content-Length";

std::string text_of(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

/// Null if the key is absent, or its value is null.
const json* optional_field(const json& object, const char* key, kind expected) {
  if (!object.is_object())
    throw input_error("expected an object, but found {}", object.type_name());
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return nullptr;
  if (found->type() != expected) {
    throw input_error("\"{}\" must be of type {}", key,
                      expected == kind::number_unsigned ? "unsigned" : json(expected).type_name());
  }
  return &*found;
}

const json& field(const json& object, const char* key, kind expected) {
  if (const auto* found = optional_field(object, key, expected)) return *found;
  throw input_error("\"{}\" is missing", key);
}

const json* parameter(const json& object, const char* key, kind expected) {
  const auto* parameters = optional_field(object, "parameters", kind::object);
  return parameters != nullptr ? optional_field(*parameters, key, expected) : nullptr;
}

bool flag(const json& object, const char* key, bool otherwise) {
  const auto* given = parameter(object, key, kind::boolean);
  return given != nullptr ? given->get<bool>() : otherwise;
}

/// These change what a tensor means, so ignoring them would give a wrong answer.
void refuse_other_extensions(const json& tensor) {
  const auto* parameters = optional_field(tensor, "parameters", kind::object);
  for (const auto* key : {"classification", "shared_memory_region"}) {
    if (parameters != nullptr && parameters->contains(key))
      throw input_error("the parameter \"{}\" is not supported", key);
  }
}

std::size_t index_of(const json& tensor, const std::vector<tensor_spec>& specs,
                     std::string_view role) {
  const auto name = field(tensor, "name", kind::string).get<std::string>();
  std::vector<std::string_view> known;
  for (const auto& spec : specs) {
    if (spec.name == name) return known.size();
    known.push_back(spec.name);
  }
  throw input_error(R"(the model has no {} "{}"; it has "{}")", role, name,
                    fmt::join(known, R"(", ")"));
}

std::string signature(std::string_view datatype, const tensor_shape& shape) {
  return fmt::format("{} [{}]", datatype, fmt::join(shape, ", "));
}

std::string signature(const tensor_spec& spec) {
  return signature(datatype_of(spec.type), spec.shape);
}

tensor_shape read_shape(const json& input) {
  tensor_shape shape;
  for (const auto& length : field(input, "shape", kind::array)) {
    if (!length.is_number_unsigned() || !std::in_range<std::int64_t>(length.get<std::uint64_t>()))
      throw input_error("\"shape\" must hold whole numbers, none of them negative");
    shape.push_back(length.get<std::int64_t>());
  }
  return shape;
}

/// Takes its bytes off the front of `binary`. They are copied, since they may be unaligned.
tensor_value take_binary(std::string_view& binary, std::uint64_t size, element_type type,
                         tensor_shape shape) {
  if (const auto needed = byte_count(type, shape); size != needed)
    throw input_error("its shape calls for {} bytes, but binary_data_size is {}", needed, size);
  if (size > binary.size())
    throw input_error("its shape calls for {} bytes, but the body has {} left", size,
                      binary.size());
  std::vector<unsigned char> bytes(binary.begin(), binary.begin() + size);
  binary.remove_prefix(size);
  if (type == element_type::boolean && std::ranges::any_of(bytes, [](auto b) { return b > 1; }))
    throw input_error("each byte of a BOOL tensor must be 0 or 1");
  return owning(type, std::move(shape), std::move(bytes));
}

tensor_value read_input(const json& input, const tensor_spec& spec, std::string_view& binary) try {
  refuse_other_extensions(input);
  const auto datatype = field(input, "datatype", kind::string).get<std::string>();
  auto shape = read_shape(input);
  if (datatype != datatype_of(spec.type) || !fits({spec.type, shape}, spec))
    throw input_error("expected {}, but got {}", signature(spec), signature(datatype, shape));
  if (!std::in_range<std::int64_t>(byte_count(spec.type, shape)))
    throw input_error("{} is too large", signature(datatype, shape));

  const auto* size = parameter(input, "binary_data_size", kind::number_unsigned);
  const auto* data = optional_field(input, "data", kind::array);
  if ((size == nullptr) == (data == nullptr))
    throw input_error(R"(give either "data" or the parameter "binary_data_size")");
  return data != nullptr
             ? tensor_from_json(*data, spec.type, std::move(shape))
             : take_binary(binary, size->get<std::uint64_t>(), spec.type, std::move(shape));
} catch (const input_error& error) {
  throw input_error("input \"{}\": {}", spec.name, error.what());
}

std::vector<tensor_value> read_inputs(const json& request, const std::vector<tensor_spec>& specs,
                                      std::string_view binary) {
  std::vector<tensor_value> inputs(specs.size());
  for (const auto& input : field(request, "inputs", kind::array)) {
    const auto index = index_of(input, specs, "input");
    if (inputs[index].owner) throw input_error("input \"{}\" is given twice", specs[index].name);
    inputs[index] = read_input(input, specs[index], binary);
  }
  for (std::size_t index = 0; index < specs.size(); ++index) {
    if (!inputs[index].owner) {
      throw input_error("input \"{}\" is missing; expected {}", specs[index].name,
                        signature(specs[index]));
    }
  }
  if (!binary.empty())
    throw input_error("the body ends with {} bytes that belong to no input", binary.size());
  return inputs;
}

std::vector<wanted_output> read_outputs(const json& request,
                                        const std::vector<tensor_spec>& specs) {
  const bool binary = flag(request, "binary_data_output", false);
  std::vector<wanted_output> wanted;
  if (const auto* outputs = optional_field(request, "outputs", kind::array)) {
    for (const auto& output : *outputs) {
      refuse_other_extensions(output);
      const auto index = index_of(output, specs, "output");
      if (std::ranges::count(wanted, index, &wanted_output::index) > 0)
        throw input_error("output \"{}\" is asked for twice", specs[index].name);
      wanted.push_back({index, flag(output, "binary_data", binary)});
    }
  }
  if (wanted.empty()) {
    for (std::size_t index = 0; index < specs.size(); ++index) wanted.push_back({index, binary});
  }
  return wanted;
}

std::size_t json_length(const http_request& request, std::size_t body_size) {
  const auto text = request.header(json_length_header).value_or(std::to_string(body_size));
  std::size_t length = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
  if (error != std::errc() || *end != '\0' || length > body_size) {
    throw input_error("{} is \"{}\", but the body has {} bytes", json_length_header, text,
                      body_size);
  }
  return length;
}

json parse(std::string_view text) {
  try {
    return json::parse(text);
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    throw input_error("the request is not valid JSON: {}", cause.substr(cause.find("] ") + 2, 200));
  }
}

json metadata(const std::vector<tensor_spec>& specs) {
  auto list = json::array();
  for (const auto& [name, type, shape] : specs)
    list.push_back({{"name", name}, {"datatype", datatype_of(type)}, {"shape", shape}});
  return list;
}

}  // namespace

http_reply server_metadata() {
  return {text_of({{"name", "covey"},
                   {"version", COVEY_VERSION},
                   {"extensions", json::array({"binary_tensor_data"})}})};
}

http_reply model_metadata(const served_model& model) {
  return {text_of({{"name", model.name},
                   {"versions", json::array({"1"})},
                   {"platform", "onnx_onnxv1"},
                   {"inputs", metadata(model.inputs)},
                   {"outputs", metadata(model.outputs)}})};
}

inference_request read_inference_request(http_request& request, const served_model& model) {
  const auto body = request.read_body();
  const auto split = json_length(request, body.size());
  const auto document = parse(std::string_view(body).substr(0, split));
  const auto* id = optional_field(document, "id", kind::string);
  return {id != nullptr ? std::optional(id->get<std::string>()) : std::nullopt,
          read_inputs(document, model.inputs, std::string_view(body).substr(split)),
          read_outputs(document, model.outputs)};
}

http_reply inference_reply(const inference_request& request, const served_model& model,
                           const std::vector<tensor_value>& results) {
  // Written as text, since a JSON tree would take 16 bytes for each entry of a tensor.
  http_reply reply{fmt::format(R"({{"model_name":{},"model_version":"1",)", text_of(model.name))};
  auto& text = reply.body;
  if (request.id) text += fmt::format(R"("id":{},)", text_of(*request.id));
  text += R"("outputs":[)";
  std::vector<std::span<const std::byte>> attachments;
  for (const auto& [index, binary] : request.outputs) {
    const auto& tensor = results.at(index);
    text += fmt::format(R"({}{{"name":{},"datatype":"{}","shape":[{}],)",
                        text.ends_with('[') ? "" : ",", text_of(model.outputs[index].name),
                        datatype_of(tensor.type), fmt::join(tensor.shape, ","));
    if (binary) {
      text += fmt::format(R"("parameters":{{"binary_data_size":{}}})", tensor.bytes.size());
      attachments.push_back(tensor.bytes);
    } else {
      text += R"("data":)";
      append_json(text, tensor);
    }
    text += '}';
  }
  text += "]}";
  if (attachments.empty()) return reply;

  reply.content_type = "application/octet-stream";
  reply.headers.emplace_back(json_length_header, std::to_string(text.size()));
  for (const auto bytes : attachments)
    text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return reply;
}

}  // namespace covey
