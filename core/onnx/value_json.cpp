#include "core/onnx/value_json.hpp"

#include <fmt/ranges.h>
#include <onnx/onnx-data_pb.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/onnx/encoded_value.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

using json = nlohmann::ordered_json;

/// `next` gives the entries in order.
json nested(std::span<const std::int64_t> shape, const std::function<json()>& next) {
  if (shape.empty()) return next();
  auto list = json::array();
  for (auto left = shape.front(); left > 0; --left) list.push_back(nested(shape.subspan(1), next));
  return list;
}

json json_of(const onnx::TensorProto& tensor) {
  if (is_plain(tensor.data_type())) return as_json(value_of(tensor));
  const tensor_shape shape(tensor.dims().begin(), tensor.dims().end());
  if (tensor.data_type() != onnx::TensorProto::STRING) {
    const auto bytes = raw_values(tensor);
    return {{"type", tensor.data_type()},
            {"shape", shape},
            {"bytes",
             fmt::format("{:02x}",
                         fmt::join(std::vector<std::uint8_t>(bytes.begin(), bytes.end()), ""))}};
  }
  if (std::cmp_not_equal(byte_count(element_type::uint8, shape), tensor.string_data_size())) {
    throw protocol_error("a tensor of strings does not fill its shape");
  }
  return nested(shape, [&, index = 0]() mutable { return json(tensor.string_data(index++)); });
}

json json_of(const onnx::MapProto& map);

json json_of(const onnx::SequenceProto& sequence) {
  auto list = json::array();
  for (const auto& tensor : sequence.tensor_values()) list.push_back(json_of(tensor));
  for (const auto& map : sequence.map_values()) list.push_back(json_of(map));
  return list;
}

json json_of(const onnx::MapProto& map) {
  std::vector<std::string> keys(map.string_keys().begin(), map.string_keys().end());
  for (const auto key : map.keys()) keys.push_back(std::to_string(key));
  const auto values = json_of(map.values());
  auto object = json::object();
  for (std::size_t at = 0; at < keys.size(); ++at) object[keys[at]] = values.at(at);
  return object;
}

}  // namespace

json as_json(const tensor_value& value) {
  if (value.type != element_type::encoded) {
    return nested(value.shape,
                  [&, index = std::size_t{0}]() mutable { return entry_as_json(value, index++); });
  }
  const auto decoded = decode_value(value);
  if (decoded.has_tensor_value()) return json_of(decoded.tensor_value());
  if (decoded.has_sequence_value()) return json_of(decoded.sequence_value());
  return decoded.has_map_value() ? json_of(decoded.map_value()) : json();
}

json entry_as_json(const tensor_value& value, std::size_t index) {
  if (value.type == element_type::int64) return value.as<std::int64_t>()[index];
  if (value.type == element_type::uint64) return value.as<std::uint64_t>()[index];
  const auto number = number_at(value, index);
  if (value.type == element_type::boolean) return number != 0;
  if (value.type == element_type::float64) return number;
  if (value.type != element_type::float32 && value.type != element_type::float16) {
    return static_cast<std::int64_t>(number);
  }
  // Goes through the float's shortest decimal form, so that 0.1 does not become
  // 0.10000000149011612.
  const auto text = fmt::format("{}", static_cast<float>(number));
  double shortest = number;
  std::from_chars(text.data(), text.data() + text.size(), shortest);
  return shortest;
}

}  // namespace covey
