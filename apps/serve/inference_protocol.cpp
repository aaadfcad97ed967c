#include "apps/serve/inference_protocol.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "apps/serve/json_tensor.hpp"
#include "apps/serve/request_json.hpp"
#include "core/error.hpp"
#include "core/onnx/encoded_value.hpp"
#include "core/onnx/value_json.hpp"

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

/// The protocol cannot say that a tensor may have any number of axes.
tensor_shape stated_shape(const tensor_spec& spec) {
  return spec.any_rank ? tensor_shape{free_axis} : spec.shape;
}

std::string signature(const tensor_spec& spec) {
  return signature(datatype_of(spec.type), stated_shape(spec));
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

/// Each string has its length in four bytes before it.
tensor_value strings_in(std::string_view bytes, const tensor_shape& shape) {
  text_tensor text{shape};
  const auto count = byte_count(element_type::uint8, shape);
  for (std::uint32_t length = 0; text.entries.size() < count && bytes.size() >= sizeof length;) {
    std::memcpy(&length, bytes.data(), sizeof length);
    if (length > bytes.size() - sizeof length) break;
    text.entries.emplace_back(bytes.substr(sizeof length, length));
    bytes.remove_prefix(sizeof length + length);
  }
  if (text.entries.size() != count || !bytes.empty())
    throw input_error("its bytes are not the {} strings that its shape calls for", count);
  return encode_text(std::move(text));
}

/// Takes its bytes off the front of `binary`. They are copied, since they may be unaligned.
tensor_value take_binary(std::string_view& binary, std::uint64_t size, element_type type,
                         tensor_shape shape) {
  if (const auto needed = byte_count(type, shape); size != needed && type != element_type::encoded)
    throw input_error("its shape calls for {} bytes, but binary_data_size is {}", needed, size);
  if (size > binary.size())
    throw input_error("its shape calls for {} bytes, but the body has {} left", size,
                      binary.size());
  const auto own = binary.substr(0, size);
  binary.remove_prefix(size);
  if (type == element_type::encoded) return strings_in(own, shape);
  if (type == element_type::boolean && own.find_first_not_of({"\0\1", 2}) != own.npos)
    throw input_error("each byte of a BOOL tensor must be 0 or 1");
  return owning(type, std::move(shape), std::vector<char>(own.begin(), own.end()));
}

/// What one input is read from.
struct request_parts {
  http_request& call;
  const served_model& model;
  std::string_view text;
  std::string_view binary;  ///< What earlier inputs have left.
  bool prepares = false;
};

tensor_value read_tensor(const json& input, element_type type, tensor_shape shape,
                         request_parts& parts) {
  constexpr std::size_t bytes_a_string = 128;
  if (!std::in_range<std::int64_t>(byte_count(type, shape)))
    throw input_error("{} is too large", signature(datatype_of(type), shape));
  const auto* size = parameter(input, "binary_data_size", kind::number_unsigned);
  const auto* data = optional_field(input, "data", kind::array);
  if ((size == nullptr) == (data == nullptr))
    throw input_error(R"(give either "data" or the parameter "binary_data_size")");
  const auto list = data != nullptr ? parts.text.substr(0, data->at(1)).substr(data->at(0)) : "";
  const auto entries =
      std::min<std::uint64_t>(byte_count(element_type::uint8, shape),
                              data != nullptr ? list.size() / 2 : parts.binary.size());
  parts.call.hold(entries * (type == element_type::encoded ? bytes_a_string : size_of(type)));
  return data != nullptr
             ? tensor_from_json(list, type, shape)
             : take_binary(parts.binary, size->get<std::uint64_t>(), type, std::move(shape));
}

tensor_value read_input(const json& input, const tensor_spec& spec, request_parts& parts) try {
  refuse_other_extensions(input);
  if (spec.type == element_type::encoded && spec.kind != value_kind::text) {
    throw input_error("it is {}, which this protocol cannot carry", describe(spec));
  }
  const auto datatype = field(input, "datatype", kind::string).get<std::string>();
  const auto type = type_named(datatype);
  auto shape = read_shape(input);
  const bool prepares = flag(input, "prepare", parts.prepares);
  if (!type ||
      !(prepares || (type == spec.type &&
                     fits({.shape = shape}, {.shape = spec.shape, .any_rank = spec.any_rank})))) {
    throw input_error("expected {}, but got {}{}", signature(spec), signature(datatype, shape),
                      type == element_type::uint8 || type == element_type::encoded
                          ? R"(; raw data needs the parameter "prepare": true)"
                          : "");
  }
  auto value = read_tensor(input, *type, std::move(shape), parts);
  if (!prepares) return value;
  value = parts.model.prepare(value, spec);
  parts.call.hold(value.bytes.size());
  return value;
} catch (const input_error& error) {
  throw input_error("input \"{}\": {}", spec.name, error.what());
}

using column_list = std::vector<std::pair<std::string, tensor_value>>;

/// From objects with a member for each column. One that a row lacks is a missing cell.
column_list columns_in_rows(const json& rows) {
  std::map<std::string, std::vector<std::string>> columns;
  constexpr std::size_t most_cells = 1 << 20;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!rows[row].is_object())
      throw input_error("each of \"rows\" must be an object of cells by column");
    for (const auto& [name, cell] : rows[row].items()) {
      if (cell.is_structured())
        throw input_error("row {}: \"{}\" must be a number, a string, true, false or null", row + 1,
                          name);
      auto& cells = columns[name];
      if (columns.size() * rows.size() > most_cells)
        throw input_error("\"rows\" has over {} cells", most_cells);
      cells.resize(rows.size());
      // An exponent keeps a number such as 1.234 from being taken for thousands.
      const bool has_fraction = cell.is_number_float() &&
                                cell.dump().find('e') == std::string::npos &&
                                !cell.dump().ends_with(".0");
      cells[row] = cell.is_string() ? cell.get<std::string>()
                   : cell.is_null() ? ""
                                    : cell.dump() + (has_fraction ? "e0" : "");
    }
  }
  column_list all;
  for (auto& [name, cells] : columns)
    all.emplace_back(name, encode_text({{std::ssize(cells)}, std::move(cells)}));
  return all;
}

column_list columns_in_inputs(const json& inputs, request_parts& parts) {
  column_list all;
  for (const auto& input : inputs) {
    auto name = field(input, "name", kind::string).get<std::string>();
    try {
      refuse_other_extensions(input);
      const auto type = type_named(field(input, "datatype", kind::string).get<std::string>());
      if (!type) throw input_error("its datatype is unknown");
      all.emplace_back(name, read_tensor(input, *type, read_shape(input), parts));
    } catch (const input_error& error) {
      throw input_error("input \"{}\": {}", name, error.what());
    }
  }
  if (!parts.binary.empty())
    throw input_error("the body ends with {} bytes that belong to no input", parts.binary.size());
  return all;
}

std::vector<tensor_value> read_inputs(const json& request, request_parts parts) {
  const auto& specs = parts.model.inputs;
  if (const auto& from_columns = parts.model.from_columns) {
    if (const auto* rows = optional_field(request, "rows", kind::array)) {
      if (request.contains("inputs")) throw input_error(R"(give either "rows" or "inputs")");
      return from_columns(columns_in_rows(*rows));
    }
    const auto& given = field(request, "inputs", kind::array);
    const auto is_own = [&](const json& input) {
      return std::ranges::count(specs, field(input, "name", kind::string).get<std::string>(),
                                &tensor_spec::name) > 0;
    };
    if (parts.model.prefers_columns || (given.size() > 1 && std::ranges::none_of(given, is_own)))
      return from_columns(columns_in_inputs(given, parts));
  }
  std::vector<tensor_value> inputs(specs.size());
  for (const auto& input : field(request, "inputs", kind::array)) {
    const auto index = index_of(input, specs, "input");
    if (inputs[index].owner) throw input_error("input \"{}\" is given twice", specs[index].name);
    inputs[index] = read_input(input, specs[index], parts);
  }
  for (std::size_t index = 0; index < specs.size(); ++index) {
    if (!inputs[index].owner)
      throw input_error("input \"{}\" is missing; expected {}", specs[index].name,
                        signature(specs[index]));
  }
  if (!parts.binary.empty())
    throw input_error("the body ends with {} bytes that belong to no input", parts.binary.size());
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

json metadata(const std::vector<tensor_spec>& specs) {
  auto list = json::array();
  for (const auto& spec : specs)
    list.push_back(
        {{"name", spec.name}, {"datatype", datatype_of(spec.type)}, {"shape", stated_shape(spec)}});
  return list;
}

json configuration(const std::vector<tensor_spec>& specs) {
  auto list = json::array();
  for (const auto& spec : specs) {
    const auto type = spec.type == element_type::encoded ? "STRING" : datatype_of(spec.type);
    list.push_back(
        {{"name", spec.name}, {"data_type", "TYPE_" + type}, {"dims", stated_shape(spec)}});
  }
  return list;
}

/// Strings as they are; a sequence as the JSON of each entry; anything else as its own JSON.
text_tensor strings_for(const tensor_value& value) {
  if (auto text = as_text(value)) return std::move(*text);
  const auto whole = as_json(value);
  text_tensor text;
  for (const auto& entry : whole.is_array() ? whole : nlohmann::ordered_json::array({whole})) {
    text.entries.push_back(entry.dump(-1, ' ', false, json::error_handler_t::replace));
  }
  text.shape = {std::ssize(text.entries)};
  return text;
}

tensor_value with_lengths(const std::vector<std::string>& entries) {
  std::vector<char> bytes;
  for (const auto& entry : entries) {
    const auto length =
        std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(entry.size()));
    bytes.insert(bytes.end(), length.begin(), length.end());
    bytes.insert(bytes.end(), entry.begin(), entry.end());
  }
  return owning(element_type::uint8, {}, std::move(bytes));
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
                   {"outputs", metadata(model.outputs)},
                   {"preparation", json::parse(model.preparation)}})};
}

http_reply model_config(const served_model& model) {
  return {text_of({{"name", model.name},
                   {"platform", "onnxruntime_onnx"},
                   {"backend", "onnxruntime"},
                   {"max_batch_size", 0},
                   {"input", configuration(model.inputs)},
                   {"output", configuration(model.outputs)}})};
}

inference_request read_inference_request(http_request& request, std::string_view body,
                                         const served_model& model) {
  const auto split = json_length(request, body.size());
  auto text = body.substr(0, split);
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const auto document = outline_of_request(text);
  const auto* id = optional_field(document, "id", kind::string);
  return {id != nullptr ? std::optional(id->get<std::string>()) : std::nullopt,
          read_inputs(document,
                      {request, model, text, body.substr(split), flag(document, "prepare", false)}),
          read_outputs(document, model.outputs)};
}

http_reply inference_reply(const inference_request& request, const served_model& model,
                           const std::vector<tensor_value>& results) {
  // Written as text, since a JSON tree would take 16 bytes for each entry of a tensor.
  http_reply reply{fmt::format(R"({{"model_name":{},"model_version":"1",)", text_of(model.name))};
  auto& text = reply.body;
  if (request.id) text += fmt::format(R"("id":{},)", text_of(*request.id));
  text += R"("outputs":[)";
  std::vector<tensor_value> attachments;
  for (const auto& [index, binary] : request.outputs) {
    const auto& tensor = results.at(index);
    const auto strings =
        tensor.type == element_type::encoded ? std::optional(strings_for(tensor)) : std::nullopt;
    text += fmt::format(R"({}{{"name":{},"datatype":"{}","shape":[{}],)",
                        text.ends_with('[') ? "" : ",", text_of(model.outputs[index].name),
                        datatype_of(tensor.type),
                        fmt::join(strings ? strings->shape : tensor.shape, ","));
    if (binary) {
      attachments.push_back(strings ? with_lengths(strings->entries) : tensor);
      text +=
          fmt::format(R"("parameters":{{"binary_data_size":{}}})", attachments.back().bytes.size());
    } else {
      text += R"("data":)";
      strings ? void(text += text_of(strings->entries)) : append_json(text, tensor);
    }
    text += '}';
  }
  text += "]}";
  if (attachments.empty()) return reply;

  reply.content_type = "application/octet-stream";
  reply.headers.emplace_back(json_length_header, std::to_string(text.size()));
  for (const auto& value : attachments) text.append(value.as<char>().data(), value.bytes.size());
  return reply;
}

}  // namespace covey
