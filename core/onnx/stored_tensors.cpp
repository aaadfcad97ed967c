#include "core/onnx/stored_tensors.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>

namespace covey {
namespace {

namespace io = google::protobuf::io;
using wire = google::protobuf::internal::WireFormatLite;

enum class part : std::uint8_t {
  model,
  graph,
  function,
  node,
  attribute,
  sparse,
  tensor,
  values,
  unwanted
};

struct nesting {
  part outer;
  int field;
  part inner;
};

/// Every path from a model to a tensor's values, by the field numbers of onnx.proto.
constexpr auto nestings = std::to_array<nesting>({
    {part::model, 7, part::graph},       {part::model, 25, part::function},
    {part::model, 20, part::unwanted},   {part::graph, 1, part::node},
    {part::graph, 5, part::tensor},      {part::graph, 15, part::sparse},
    {part::function, 7, part::node},     {part::function, 11, part::attribute},
    {part::node, 5, part::attribute},    {part::node, 6, part::unwanted},
    {part::node, 9, part::unwanted},     {part::attribute, 5, part::tensor},
    {part::attribute, 10, part::tensor}, {part::attribute, 6, part::graph},
    {part::attribute, 11, part::graph},  {part::attribute, 22, part::sparse},
    {part::attribute, 23, part::sparse}, {part::sparse, 1, part::tensor},
    {part::sparse, 2, part::tensor},     {part::tensor, 4, part::values},
    {part::tensor, 9, part::values},     {part::tensor, 10, part::values},
});

std::optional<part> part_at(part outer, std::uint32_t tag) {
  if (wire::GetTagWireType(tag) != wire::WIRETYPE_LENGTH_DELIMITED) return {};
  for (const auto& entry : nestings) {
    if (entry.outer == outer && entry.field == wire::GetTagFieldNumber(tag)) return entry.inner;
  }
  return {};
}

class model_copier {
public:
  model_copier(io::ZeroCopyInputStream& source, std::uint64_t size, const tensor_editor& edit)
      : in_(&source), edit_(edit) {
    if (size >= INT_MAX) throw damaged_model("it is larger than the format's limit of 2 GiB");
    in_.PushLimit(static_cast<int>(size));
  }

  /// Reads up to the stream's limit.
  std::string copy(part kind) {
    require(in_.IncrementRecursionDepth());
    std::string bytes;
    std::optional<tensor_place> skipped;
    {
      io::StringOutputStream sink(&bytes);
      io::CodedOutputStream out(&sink);
      while (in_.BytesUntilLimit() > 0) copy_field(kind, out, skipped);
    }
    in_.DecrementRecursionDepth();
    if (kind != part::tensor) return bytes;
    onnx::TensorProto tensor;
    require(tensor.ParseFromString(bytes));
    edit_(tensor, skipped);
    return tensor.SerializeAsString();
  }

private:
  void require(bool valid) const {
    if (!valid) throw damaged_model("byte {} cannot be parsed", in_.CurrentPosition());
  }

  void copy_field(part kind, io::CodedOutputStream& out, std::optional<tensor_place>& skipped) {
    const auto tag = in_.ReadTag();
    const auto inner = part_at(kind, tag);
    if (!inner) return require(tag != 0 && wire::SkipField(&in_, tag, &out));
    int length = 0;
    require(in_.ReadVarintSizeAsInt(&length));
    if (length > in_.BytesUntilLimit()) {
      throw damaged_model("it lacks {} bytes of the part that starts at byte {}",
                          length - in_.BytesUntilLimit(), in_.CurrentPosition());
    }
    if (inner == part::unwanted) return require(in_.Skip(length));
    if (inner == part::values && static_cast<std::uint64_t>(length) > small_tensor_bytes) {
      require(!skipped);
      skipped = {.offset = static_cast<std::uint64_t>(in_.CurrentPosition()), .length = length};
      return require(in_.Skip(length));
    }
    std::string body;
    if (inner == part::values) {
      require(in_.ReadString(&body, length));
    } else {
      const auto limit = in_.PushLimit(length);
      body = copy(*inner);
      in_.PopLimit(limit);
    }
    wire::WriteBytes(wire::GetTagFieldNumber(tag), body, &out);
  }

  io::CodedInputStream in_;
  const tensor_editor& edit_;
};

std::uint64_t parse_count(const onnx::TensorProto& tensor,
                          const onnx::StringStringEntryProto& entry) {
  const auto& text = entry.value();
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size())
    throw damaged_model(R"(the {} of tensor "{}" is "{}")", entry.key(), tensor.name(), text);
  return count;
}

}  // namespace

std::optional<tensor_place> place_of(const onnx::TensorProto& tensor) {
  if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return {};
  tensor_place place;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") place.file = entry.value();
    if (entry.key() == "offset") place.offset = parse_count(tensor, entry);
    if (entry.key() == "length") place.length = parse_count(tensor, entry);
  }
  return place;
}

void set_place(onnx::TensorProto& tensor, const tensor_place& place) {
  onnx::TensorProto bare;
  bare.set_name(tensor.name());
  bare.set_data_type(tensor.data_type());
  *bare.mutable_dims() = tensor.dims();
  bare.set_data_location(onnx::TensorProto::EXTERNAL);
  const auto add = [&](const char* key, const std::string& value) {
    auto& entry = *bare.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  };
  add("location", place.file);
  add("offset", std::to_string(place.offset));
  if (place.length) add("length", std::to_string(*place.length));
  tensor = std::move(bare);
}

std::optional<std::uint64_t> stored_bytes(const onnx::TensorProto& tensor) {
  // By ONNX's number for the type.
  constexpr auto widths =
      std::to_array<std::uint8_t>({0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                   64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2});
  const auto type = static_cast<std::size_t>(tensor.data_type());
  if (type >= widths.size() || widths[type] == 0) return {};
  std::uint64_t bits = widths[type];
  for (const auto length : tensor.dims()) {
    if (length < 0 || __builtin_mul_overflow(bits, length, &bits))
      throw damaged_model(R"(tensor "{}" has an impossible shape)", tensor.name());
  }
  return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

std::string raw_values(const onnx::TensorProto& tensor) {
  if (tensor.has_raw_data()) return tensor.raw_data();
  onnx::TensorProto scalar;
  scalar.set_data_type(tensor.data_type());
  const auto element = stored_bytes(scalar).value_or(0);
  std::string bytes;
  const auto add = [&](const auto& values) {
    for (const auto value : values) {
      bytes.append(reinterpret_cast<const char*>(&value),
                   std::min<std::size_t>(element, sizeof value));
    }
  };
  add(tensor.float_data());
  add(tensor.double_data());
  add(tensor.int32_data());
  add(tensor.int64_data());
  add(tensor.uint64_data());
  return bytes;
}

std::string edit_tensors(std::string_view model, const tensor_editor& edit) {
  io::ArrayInputStream source(model.data(),
                              static_cast<int>(std::min<std::size_t>(model.size(), INT_MAX)));
  return model_copier(source, model.size(), edit).copy(part::model);
}

std::string edit_tensors(int descriptor, std::uint64_t size, const tensor_editor& edit) {
  io::FileInputStream source(descriptor);
  return model_copier(source, size, edit).copy(part::model);
}

}  // namespace covey
