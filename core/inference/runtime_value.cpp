// Converts values and types between ONNX Runtime's form and ours.

#include <onnx/onnx-data_pb.h>
#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "core/inference/ort_api.hpp"
#include "core/onnx/encoded_value.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace ort {
namespace {

/// ONNX's numbers for the types that ONNX Runtime numbers 24, 25 and 26. Elsewhere the two agree.
constexpr std::array late_types{25, 26, 24};
constexpr int first_late_type = 24;

int element_in(const OrtTensorTypeAndShapeInfo* info) {
  const int type = get<ONNXTensorElementDataType>(api().GetTensorElementType, info);
  const auto late = static_cast<std::size_t>(type - first_late_type);
  return late < late_types.size() ? late_types.at(late) : type;
}

ONNXTensorElementDataType element_for(int onnx_type) {
  const auto* late = std::ranges::find(late_types, onnx_type);
  return static_cast<ONNXTensorElementDataType>(
      late == late_types.end() ? onnx_type : first_late_type + (late - late_types.begin()));
}

tensor_shape shape_in(const OrtTensorTypeAndShapeInfo* info) {
  tensor_shape shape(get<std::size_t>(api().GetDimensionsCount, info));
  check(api().GetDimensions(info, shape.data(), shape.size()));
  return shape;
}

void describe_tensor(const OrtTensorTypeAndShapeInfo* info, onnx::TypeProto::Tensor& type) {
  type.set_elem_type(element_in(info));
  const auto shape = shape_in(info);
#if ORT_API_VERSION >= 24
  if (api().TensorTypeAndShape_HasShape(info)) type.mutable_shape();
#endif
  std::vector<const char*> names(shape.size());
  check(api().GetSymbolicDimensions(info, names.data(), names.size()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    auto& dimension = *type.mutable_shape()->add_dim();
    if (shape[axis] >= 0) {
      dimension.set_dim_value(shape[axis]);
    } else if (*names[axis] != '\0') {
      dimension.set_dim_param(names[axis]);
    }
  }
}

runtime_value owned(OrtValue* value) { return own(value, api().ReleaseValue); }

auto info_of(const runtime_value& tensor) {
  return own(get<OrtTensorTypeAndShapeInfo*>(api().GetTensorTypeAndShape, tensor.get()),
             api().ReleaseTensorTypeAndShapeInfo);
}

runtime_value make_value(const onnx::TensorProto& tensor) {
  const bool is_text = tensor.data_type() == onnx::TensorProto::STRING;
  const auto bytes = raw_values(tensor);
  const tensor_shape shape(tensor.dims().begin(), tensor.dims().end());
  const auto count = byte_count(element_type::uint8, shape);
  if (is_text ? std::cmp_not_equal(count, tensor.string_data_size())
              : count > INT_MAX || stored_bytes(tensor) != bytes.size()) {
    throw onnxruntime_error("a tensor does not fill its shape");
  }
  auto made = owned(get<OrtValue*>(api().CreateTensorAsOrtValue, allocator(), shape.data(),
                                   shape.size(), element_for(tensor.data_type())));
  if (!is_text)
    bytes.copy(static_cast<char*>(get<void*>(api().GetTensorMutableData, made.get())),
               bytes.size());
  for (int index = 0; is_text && index < tensor.string_data_size(); ++index) {
    const auto& text = tensor.string_data(index);
    text.copy(get<char*>(api().GetResizedStringTensorElementBuffer, made.get(), index, text.size()),
              text.size());
  }
  return made;
}

/// The result keeps its parts alive.
runtime_value make_container(std::vector<runtime_value> parts, ONNXType kind) {
  std::vector<const OrtValue*> pointers(parts.size());
  std::ranges::transform(parts, pointers.begin(), &runtime_value::get);
  auto* made = get<OrtValue*>(api().CreateValue, pointers.data(), pointers.size(), kind);
  return own(made, [parts = std::move(parts)](OrtValue* done) { api().ReleaseValue(done); });
}

runtime_value make_value(const onnx::MapProto& map) {
  onnx::TensorProto keys;
  keys.set_data_type(map.string_keys().empty() ? onnx::TensorProto::INT64
                                               : onnx::TensorProto::STRING);
  keys.add_dims(map.keys_size() + map.string_keys_size());
  *keys.mutable_int64_data() = map.keys();
  *keys.mutable_string_data() = map.string_keys();
  onnx::TensorProto values;
  values.set_data_type(onnx::TensorProto::FLOAT);
  *values.mutable_dims() = keys.dims();
  for (const auto& one : map.values().tensor_values()) {
    values.set_data_type(one.data_type());
    values.mutable_string_data()->MergeFrom(one.string_data());
    values.mutable_raw_data()->append(raw_values(one));
  }
  return make_container({make_value(keys), make_value(values)}, ONNX_TYPE_MAP);
}

/// The C interface cannot make one, so a model does.
runtime_value empty_sequence(int element) {
  onnx::NodeProto node;
  node.set_op_type("SequenceEmpty");
  auto& type = *node.add_attribute();
  type.set_name("dtype");
  type.set_type(onnx::AttributeProto::INT);
  type.set_i(element);
  return evaluate_node(node, {});
}

runtime_value make_value(const onnx::SequenceProto& sequence, int element) {
  std::vector<runtime_value> parts;
  for (const auto& tensor : sequence.tensor_values()) parts.push_back(make_value(tensor));
  for (const auto& map : sequence.map_values()) parts.push_back(make_value(map));
  return parts.empty() ? empty_sequence(element)
                       : make_container(std::move(parts), ONNX_TYPE_SEQUENCE);
}

int innermost_element(const onnx::TypeProto& type) {
  if (type.has_optional_type()) return innermost_element(type.optional_type().elem_type());
  return (type.has_sequence_type() ? type.sequence_type().elem_type() : type)
      .tensor_type()
      .elem_type();
}

ONNXType kind_of(const runtime_value& value) {
  return get<ONNXType>(api().GetValueType, value.get());
}

runtime_value part_of(const runtime_value& container, int index) {
  return owned(get<OrtValue*>(api().GetValue, container.get(), index, allocator()));
}

onnx::TensorProto tensor_in(const runtime_value& value) {
  const auto info = info_of(value);
  const auto shape = shape_in(info.get());
  onnx::TensorProto tensor;
  tensor.set_data_type(element_in(info.get()));
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  if (const auto size = stored_bytes(tensor)) {
    if (size > 0) tensor.set_raw_data(get<void*>(api().GetTensorMutableData, value.get()), *size);
    return tensor;
  }
  for (std::size_t index = 0; index < byte_count(element_type::uint8, shape); ++index) {
    auto& text = *tensor.add_string_data();
    text.resize(get<std::size_t>(api().GetStringTensorElementLength, value.get(), index));
    check(api().GetStringTensorElement(value.get(), text.size(), index, text.data()));
  }
  return tensor;
}

onnx::MapProto map_in(const runtime_value& value) {
  const auto keys = tensor_in(part_of(value, 0));
  const auto values = tensor_in(part_of(value, 1));
  onnx::MapProto map;
  *map.mutable_string_keys() = keys.string_data();
  if (keys.data_type() == onnx::TensorProto::INT64) {
    const auto numbers = value_of(keys);
    for (const auto key : numbers.as<std::int64_t>()) map.add_keys(key);
  }
  const auto width = size_of(static_cast<element_type>(values.data_type()));
  for (int index = 0; index < values.dims(0); ++index) {
    auto& one = *map.mutable_values()->add_tensor_values();
    one.set_data_type(values.data_type());
    width > 0 ? one.set_raw_data(values.raw_data().substr(index * width, width))
              : one.add_string_data(values.string_data(index));
  }
  return map;
}

onnx::SequenceProto sequence_in(const runtime_value& value) {
  onnx::SequenceProto sequence;
  const auto count = static_cast<int>(get<std::size_t>(api().GetValueCount, value.get()));
  for (int index = 0; index < count; ++index) {
    const auto part = part_of(value, index);
    if (kind_of(part) == ONNX_TYPE_MAP) {
      *sequence.add_map_values() = map_in(part);
    } else {
      *sequence.add_tensor_values() = tensor_in(part);
    }
  }
  return sequence;
}

runtime_value share(const tensor_value& value) {
  if (size_of(value.type) == 0 || byte_count(value.type, value.shape) != value.bytes.size()) {
    throw onnxruntime_error(fmt::format("{} bytes are no tensor of {}", value.bytes.size(),
                                        describe(value.type, value.shape)));
  }
  auto* made = get<OrtValue*>(api().CreateTensorWithDataAsOrtValue, allocator()->Info(allocator()),
                              const_cast<std::byte*>(value.bytes.data()), value.bytes.size(),
                              value.shape.data(), value.shape.size(),
                              static_cast<ONNXTensorElementDataType>(value.type));
  return own(made, [owner = value.owner](OrtValue* done) { api().ReleaseValue(done); });
}

}  // namespace

onnx::TypeProto describe_type(OrtTypeInfo* owned) {
  const auto info = own(owned, api().ReleaseTypeInfo);
  const auto contents = [](OrtTypeInfo* inner) {
    auto type = describe_type(inner);
    if (type.has_tensor_type()) type.mutable_tensor_type()->clear_shape();
    return type;
  };
  onnx::TypeProto type;
  const auto kind = get<ONNXType>(api().GetOnnxTypeFromTypeInfo, owned);
  if (kind == ONNX_TYPE_SEQUENCE) {
    const auto* list = get<const OrtSequenceTypeInfo*>(api().CastTypeInfoToSequenceTypeInfo, owned);
    *type.mutable_sequence_type()->mutable_elem_type() =
        contents(get<OrtTypeInfo*>(api().GetSequenceElementType, list));
  } else if (kind == ONNX_TYPE_OPTIONAL) {
    const auto* box = get<const OrtOptionalTypeInfo*>(api().CastTypeInfoToOptionalTypeInfo, owned);
    *type.mutable_optional_type()->mutable_elem_type() =
        contents(get<OrtTypeInfo*>(api().GetOptionalContainedTypeInfo, box));
  } else if (kind == ONNX_TYPE_MAP) {
    const auto* map = get<const OrtMapTypeInfo*>(api().CastTypeInfoToMapTypeInfo, owned);
    type.mutable_map_type()->set_key_type(get<ONNXTensorElementDataType>(api().GetMapKeyType, map));
    *type.mutable_map_type()->mutable_value_type() =
        contents(get<OrtTypeInfo*>(api().GetMapValueType, map));
  } else if (kind == ONNX_TYPE_TENSOR) {
    describe_tensor(get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, owned),
                    *type.mutable_tensor_type());
  } else {
    throw onnxruntime_error("it makes a sparse or opaque value");
  }
  return type;
}

}  // namespace ort

runtime_value to_runtime(const tensor_value& value, const onnx::TypeProto* type) {
  if (value.type != element_type::encoded) return ort::share(value);
  const auto decoded = decode_value(value);
  if (decoded.has_tensor_value()) return ort::make_value(decoded.tensor_value());
  if (decoded.has_map_value()) return ort::make_value(decoded.map_value());
  if (!decoded.has_sequence_value()) return nullptr;
  return ort::make_value(decoded.sequence_value(),
                         type != nullptr ? ort::innermost_element(*type) : 0);
}

tensor_value from_runtime(const runtime_value& value) {
  onnx::OptionalProto encoded;
  const auto kind = value ? ort::kind_of(value) : ONNX_TYPE_OPTIONAL;
  if (kind == ONNX_TYPE_TENSOR) {
    const auto info = ort::info_of(value);
    if (const auto element = ort::element_in(info.get()); is_plain(element)) {
      const auto type = static_cast<element_type>(element);
      const auto shape = ort::shape_in(info.get());
      const auto* bytes =
          static_cast<std::byte*>(ort::get<void*>(ort::api().GetTensorMutableData, value.get()));
      return {type, shape, {bytes, byte_count(type, shape)}, value};
    }
    *encoded.mutable_tensor_value() = ort::tensor_in(value);
  }
  if (kind == ONNX_TYPE_SEQUENCE) *encoded.mutable_sequence_value() = ort::sequence_in(value);
  if (kind == ONNX_TYPE_MAP) *encoded.mutable_map_value() = ort::map_in(value);
  return encode_value(encoded);
}

}  // namespace covey
