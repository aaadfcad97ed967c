#include "apps/serve/json_tensor.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>

#include "core/error.hpp"

namespace covey {
namespace {

using nlohmann::json;

template <class T>
std::optional<T> exactly(const json& value) {
  if constexpr (std::is_same_v<T, bool>) {
    if (value.is_boolean()) return value.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    if (value.is_number_unsigned()) {
      if (std::in_range<T>(value.get<std::uint64_t>())) return value.get<T>();
    } else if (value.is_number_integer() && std::in_range<T>(value.get<std::int64_t>())) {
      return value.get<T>();
    }
  } else if (value.is_number()) {
    if (const auto number = value.get<T>(); std::isfinite(number)) return number;
  } else if (value.is_string()) {
    const auto& word = value.get_ref<const std::string&>();
    if (word == "NaN") return std::numeric_limits<T>::quiet_NaN();
    if (word == "Infinity") return std::numeric_limits<T>::infinity();
    if (word == "-Infinity") return -std::numeric_limits<T>::infinity();
  }
  return std::nullopt;
}

template <class T>
bool read_entry(const json& value, std::vector<std::byte>& bytes) {
  const auto number = exactly<T>(value);
  if (!number) return false;
  bytes.resize(bytes.size() + sizeof(T));
  std::memcpy(&bytes[bytes.size() - sizeof(T)], &*number, sizeof(T));
  return true;
}

template <class T>
void write_number(std::string& text, T number) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(number)) {
      text += std::isnan(number) ? R"("NaN")" : number > 0 ? R"("Infinity")" : R"("-Infinity")";
      return;
    }
  }
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

template <class T>
void write_entry(std::string& text, const tensor_value& tensor, std::size_t index) {
  T number;
  std::memcpy(&number, &tensor.bytes[index * sizeof number], sizeof number);
  write_number(text, number);
}

void write_bool(std::string& text, const tensor_value& tensor, std::size_t index) {
  text += tensor.bytes[index] == std::byte{0} ? "false" : "true";
}

void write_half(std::string& text, const tensor_value& tensor, std::size_t index) {
  write_number(text, static_cast<float>(number_at(tensor, index)));
}

struct codec {
  element_type type;
  std::string_view datatype;
  bool (*read)(const json&, std::vector<std::byte>&);
  void (*write)(std::string&, const tensor_value&, std::size_t);
};

template <class T>
constexpr codec number_codec(element_type type, std::string_view datatype) {
  return {type, datatype, read_entry<T>, write_entry<T>};
}

constexpr std::array codecs{
    codec{element_type::boolean, "BOOL", read_entry<bool>, write_bool},
    codec{element_type::float16, "FP16", nullptr, write_half},
    number_codec<float>(element_type::float32, "FP32"),
    number_codec<double>(element_type::float64, "FP64"),
    number_codec<std::int8_t>(element_type::int8, "INT8"),
    number_codec<std::int16_t>(element_type::int16, "INT16"),
    number_codec<std::int32_t>(element_type::int32, "INT32"),
    number_codec<std::int64_t>(element_type::int64, "INT64"),
    number_codec<std::uint8_t>(element_type::uint8, "UINT8"),
    number_codec<std::uint16_t>(element_type::uint16, "UINT16"),
    number_codec<std::uint32_t>(element_type::uint32, "UINT32"),
    number_codec<std::uint64_t>(element_type::uint64, "UINT64"),
};

const codec& codec_for(element_type type) {
  const auto* found = std::ranges::find(codecs, type, &codec::type);
  if (found == codecs.end())
    throw std::runtime_error(
        fmt::format("the model has a tensor of the unknown type {}", static_cast<int>(type)));
  return *found;
}

/// The recursion is no deeper than the shape is long, however deep the caller's lists are.
void read_list(const json& list, std::span<const std::int64_t> shape, const codec& type,
               std::vector<std::byte>& bytes) {
  if (!list.is_array() || std::cmp_not_equal(list.size(), shape[0])) {
    throw input_error("its shape calls for a list of {} entries, but the data has {}", shape[0],
                      list.is_array() ? std::to_string(list.size()) : "no list there");
  }
  for (const auto& entry : list) {
    if (shape.size() > 1) {
      read_list(entry, shape.subspan(1), type, bytes);
    } else if (!type.read(entry, bytes)) {
      throw input_error(
          "entry {} is {:.40}, which {} cannot hold", bytes.size() / size_of(type.type),
          entry.is_structured() ? "a list or an object" : entry.dump(-1, ' ', true), type.datatype);
    }
  }
}

}  // namespace

std::string_view datatype_of(element_type type) { return codec_for(type).datatype; }

tensor_value tensor_from_json(const json& data, element_type type, tensor_shape shape) {
  const auto& codec = codec_for(type);
  if (codec.read == nullptr) throw input_error("{} must be sent as binary data", codec.datatype);
  const bool nested = shape.size() > 1 && data.is_array() && !data.empty() && data[0].is_array();
  const std::array flat{static_cast<std::int64_t>(byte_count(element_type::uint8, shape))};
  std::vector<std::byte> bytes;
  read_list(data, nested ? std::span<const std::int64_t>(shape) : flat, codec, bytes);
  return owning(type, std::move(shape), std::move(bytes));
}

void append_json(std::string& text, const tensor_value& tensor) {
  const auto write = codec_for(tensor.type).write;
  const auto count = tensor.bytes.size() / size_of(tensor.type);
  text += '[';
  for (std::size_t index = 0; index < count; ++index) {
    if (index > 0) text += ',';
    write(text, tensor, index);
  }
  text += ']';
}

}  // namespace covey
