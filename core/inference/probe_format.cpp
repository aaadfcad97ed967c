#include "core/inference/probe_format.hpp"

#include <array>
#include <cstring>

#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

struct probe_header {
  std::array<char, 8> magic{'c', 'o', 'v', 'e', 'y', '-', 'p', 'r'};
  std::uint32_t version = 1;
  std::uint32_t model_bytes = 0;
};

constexpr auto constant_mark = "settled";

/// Keeps only the size of a large tensor, and removes its file and offset.
void clear_place(onnx::TensorProto& tensor, const std::optional<tensor_place>& skipped) {
  const auto place = skipped ? skipped : place_of(tensor);
  if (!place) return;
  set_place(tensor, {.length = stored_bytes(tensor).value_or(place->length.value_or(0))});
}

}  // namespace

std::vector<std::byte> encode_probe(const onnx::ModelProto& model,
                                    const inferred_values& inferred) {
  onnx::GraphProto list;
  for (const auto& [name, known] : inferred) {
    auto& value = *list.add_value_info();
    value.set_name(name);
    *value.mutable_type() = known.type;
    if (known.is_constant) value.set_doc_string(constant_mark);
    *list.add_initializer() = known.sample;
  }
  const auto encoded = edit_tensors(model.SerializeAsString(), clear_place);
  const probe_header header{.model_bytes = static_cast<std::uint32_t>(encoded.size())};
  const auto whole = std::string(reinterpret_cast<const char*>(&header), sizeof header) + encoded +
                     list.SerializeAsString();
  const auto bytes = std::as_bytes(std::span(whole));
  return {bytes.begin(), bytes.end()};
}

probe_contents decode_probe(std::span<const std::byte> probe) {
  const probe_header ours;
  probe_header header;
  if (probe.size() < sizeof header) throw damaged_model("it is cut short");
  std::memcpy(&header, probe.data(), sizeof header);
  if (header.magic != ours.magic) throw damaged_model("it does not start like one");
  if (header.version != ours.version) {
    throw damaged_model("it has format {}, but this covey reads format {}", header.version,
                        ours.version);
  }
  const auto rest = std::string_view(reinterpret_cast<const char*>(probe.data()), probe.size())
                        .substr(sizeof header);
  if (header.model_bytes > rest.size()) throw damaged_model("it is cut short");
  probe_contents contents{
      parse_model(edit_tensors(rest.substr(0, header.model_bytes), clear_place))};
  onnx::GraphProto list;
  if (!list.ParseFromString(std::string(rest.substr(header.model_bytes))) ||
      list.value_info_size() != list.initializer_size())
    throw damaged_model("its list of values cannot be parsed");
  for (int index = 0; index < list.value_info_size(); ++index) {
    const auto& value = list.value_info(index);
    contents.inferred[value.name()] = {value.type(), list.initializer(index),
                                       value.doc_string() == constant_mark};
  }
  return contents;
}

}  // namespace covey
