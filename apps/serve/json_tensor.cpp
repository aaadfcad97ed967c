#include "apps/serve/json_tensor.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstring>
#include <functional>
#include <locale>
#include <optional>

#include "apps/serve/request_json.hpp"
#include "core/error.hpp"
#include "core/formats/conversion.hpp"
#include "core/onnx/encoded_value.hpp"

namespace covey {
namespace {

enum class token : std::uint8_t { number, string, other };

template <class T>
std::optional<T> exactly(token kind, std::string_view text) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (kind == token::string) return T(text);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (kind == token::other && (text == "true" || text == "false")) return text == "true";
  } else if constexpr (std::is_integral_v<T>) {
    T number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (kind == token::number && error == std::errc() && end == text.end()) return number;
  } else if (kind == token::number) {
    double number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ec != std::errc())
      number = std::strtod(std::string(text).c_str(), nullptr);
    if (std::isfinite(static_cast<T>(number))) return static_cast<T>(number);
  } else if (kind == token::string) {
    if (text == "NaN") return std::numeric_limits<T>::quiet_NaN();
    if (text == "Infinity") return std::numeric_limits<T>::infinity();
    if (text == "-Infinity") return -std::numeric_limits<T>::infinity();
  }
  return std::nullopt;
}

/// Checks the lists against a shape, and passes on their entries.
// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
class list_reader : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, list_reader> {
public:
  using entry_taker = std::function<bool(token, std::string_view)>;

  list_reader(tensor_shape lengths, element_type type, entry_taker take)
      : lengths_(std::move(lengths)), type_(type), take_(std::move(take)) {}

  bool Null() { return entry(token::other, "null"); }
  bool Bool(bool value) { return entry(token::other, value ? "true" : "false"); }
  bool RawNumber(const char* text, std::size_t size, bool /*copy*/) {
    return entry(token::number, {text, size});
  }
  bool String(const char* text, std::size_t size, bool /*copy*/) {
    return entry(token::string, {text, size});
  }
  bool StartObject() { return entry(token::other, "a list or an object"); }

  bool StartArray() {
    if (depth_ == lengths_.size()) return StartObject();
    ++depth_;
    return true;
  }

  bool EndArray(std::size_t entries) {
    if (std::cmp_equal(entries, lengths_[--depth_])) return true;
    throw input_error("its shape calls for a list of {} entries, but the data has {}",
                      lengths_[depth_], entries);
  }

private:
  bool entry(token kind, std::string_view text) {
    if (depth_ < lengths_.size()) {
      throw input_error("its shape calls for a list of {} entries, but the data has no list there",
                        lengths_[depth_]);
    }
    if (!take_(kind, text)) {
      throw input_error("entry {0} is {3}{1}{3}, which {2} cannot hold", taken_, elided(text, 40),
                        datatype_of(type_), kind == token::string ? "\"" : "");
    }
    return ++taken_ > 0;
  }

  tensor_shape lengths_;
  element_type type_;
  entry_taker take_;
  std::size_t depth_ = 0;
  std::uint64_t taken_ = 0;
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

template <class T, class Stored = T>
std::vector<Stored> read_entries(std::string_view data, element_type type,
                                 const tensor_shape& shape) {
  const auto count = byte_count(element_type::uint8, shape);
  const bool nested = shape.size() > 1 && data[data.find_first_not_of(" \t\r\n", 1)] == '[';
  std::vector<Stored> entries;
  entries.reserve(std::min<std::uint64_t>(count, data.size() / 2));
  list_reader reader(nested ? shape : tensor_shape{static_cast<std::int64_t>(count)}, type,
                     [&](token kind, std::string_view text) {
                       auto value = exactly<T>(kind, text);
                       if (value && entries.size() < count) entries.push_back(std::move(*value));
                       return value.has_value();
                     });
  rapidjson::MemoryStream stream(data.data(), data.size());
  read_json(stream, reader);
  return entries;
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

}  // namespace

std::string datatype_of(element_type type) {
  if (type == element_type::encoded) return "BYTES";
  std::string name(name_of(type));
  for (auto& letter : name) letter = std::toupper(letter, std::locale::classic());
  return name.starts_with("FLOAT") ? name.replace(0, 5, "FP") : name;
}

std::optional<element_type> type_named(std::string_view datatype) {
  for (int number = 0; number <= UINT8_MAX; ++number) {
    const auto type = static_cast<element_type>(number);
    if (size_of(type) > 0 && datatype_of(type) == datatype) return type;
  }
  return std::nullopt;
}

tensor_value tensor_from_json(std::string_view data, element_type type, const tensor_shape& shape) {
  if (type == element_type::float16) throw input_error("FP16 must be sent as binary data");
  if (type == element_type::encoded)
    return encode_text({shape, read_entries<std::string>(data, type, shape)});
  if (type == element_type::boolean)
    return owning(type, shape, read_entries<bool, std::uint8_t>(data, type, shape));
  tensor_value result;
  with_type(type,
            [&]<class T>(T) { result = owning(type, shape, read_entries<T>(data, type, shape)); });
  return result;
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
