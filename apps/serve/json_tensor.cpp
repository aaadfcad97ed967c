#include "apps/serve/json_tensor.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>
#include <cstring>
#include <locale>
#include <optional>

#include "core/error.hpp"
#include "core/formats/conversion.hpp"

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

/// The recursion is no deeper than the shape is long, however deep the caller's lists are.
template <class T>
void read_list(const json& list, std::span<const std::int64_t> shape, element_type type,
               std::vector<std::byte>& bytes) {
  if (!list.is_array() || std::cmp_not_equal(list.size(), shape[0])) {
    throw input_error("its shape calls for a list of {} entries, but the data has {}", shape[0],
                      list.is_array() ? std::to_string(list.size()) : "no list there");
  }
  for (const auto& entry : list) {
    if (shape.size() > 1) {
      read_list<T>(entry, shape.subspan(1), type, bytes);
    } else if (const auto number = exactly<T>(entry)) {
      bytes.resize(bytes.size() + sizeof(T));
      std::memcpy(&bytes[bytes.size() - sizeof(T)], &*number, sizeof(T));
    } else {
      throw input_error("entry {} is {:.40}, which {} cannot hold", bytes.size() / sizeof(T),
                        entry.is_structured() ? "a list or an object" : entry.dump(-1, ' ', true),
                        datatype_of(type));
    }
  }
}

}  // namespace

std::string datatype_of(element_type type) {
  if (size_of(type) == 0) {
    throw std::runtime_error(
        fmt::format("the model has a tensor of the unknown type {}", static_cast<int>(type)));
  }
  std::string name(name_of(type));
  for (auto& letter : name) letter = std::toupper(letter, std::locale::classic());
  return name.starts_with("FLOAT") ? name.replace(0, 5, "FP") : name;
}

tensor_value tensor_from_json(const json& data, element_type type, tensor_shape shape) {
  if (type == element_type::float16) throw input_error("FP16 must be sent as binary data");
  const bool nested = shape.size() > 1 && data.is_array() && !data.empty() && data[0].is_array();
  const std::array flat{static_cast<std::int64_t>(byte_count(element_type::uint8, shape))};
  const auto lists = nested ? std::span<const std::int64_t>(shape) : flat;
  std::vector<std::byte> bytes;
  const auto read = [&]<class T>(T) { read_list<T>(data, lists, type, bytes); };
  type == element_type::boolean ? read(false) : with_type(type, read);
  return owning(type, std::move(shape), std::move(bytes));
}

void append_json(std::string& text, const tensor_value& tensor) {
  const auto count = tensor.bytes.size() / size_of(tensor.type);
  text += '[';
  for (std::size_t index = 0; index < count; ++index) {
    if (index > 0) text += ',';
    if (tensor.type == element_type::boolean) {
      text += tensor.bytes[index] == std::byte{0} ? "false" : "true";
    } else if (tensor.type == element_type::float16) {
      write_number(text, static_cast<float>(number_at(tensor, index)));
    } else {
      with_type(tensor.type, [&]<class T>(T) { write_number(text, tensor.as<T>()[index]); });
    }
  }
  text += ']';
}

}  // namespace covey
