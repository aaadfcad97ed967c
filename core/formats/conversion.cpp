#include "core/formats/conversion.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "core/error.hpp"

namespace covey {
namespace {

bool is_floating(element_type type) {
  return type == element_type::float16 || type == element_type::float32 ||
         type == element_type::float64;
}

/// Exact for every 64-bit integer.
std::vector<long double> widened(const tensor_value& value) {
  std::vector<long double> numbers(value.bytes.size() / size_of(value.type));
  with_type(value.type, [&]<class From>(From) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = value.type == element_type::float16
                       ? number_at(value, i)
                       : static_cast<long double>(value.as<From>()[i]);
    }
  });
  return numbers;
}

template <class To>
bool is_representable(long double number, bool may_round) {
  using limits = std::numeric_limits<To>;
  if (!std::isfinite(number)) return true;
  if (number < limits::lowest() || number > limits::max()) return false;
  return may_round || static_cast<To>(number) == number;
}

}  // namespace

bool can_convert(element_type from, element_type to) {
  if (from == to) return true;
  if (from == element_type::encoded || to == element_type::encoded) return false;
  if (size_of(to) == 0 || to == element_type::float16 || to == element_type::boolean) return false;
  return is_floating(to) || !is_floating(from);
}

tensor_value converted(const tensor_value& value, element_type to, std::string_view origin) {
  if (value.type == to) return value;
  const auto numbers = widened(value);
  const bool may_round = is_floating(value.type);
  tensor_value result;
  with_type(to, [&]<class To>(To) {
    std::vector<To> values(numbers.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!is_representable<To>(numbers[i], may_round)) {
        throw input_error("{}: its {} value {} does not fit the model's {}", origin,
                          name_of(value.type), static_cast<double>(numbers[i]), name_of(to));
      }
      values[i] = static_cast<To>(numbers[i]);
    }
    result = owning(to, value.shape, std::move(values));
  });
  return result;
}

void to_floats(element_type type, std::span<const std::byte> bytes, std::span<float> out) {
  const tensor_value value{.type = type, .bytes = bytes};
  if (type == element_type::float16) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = static_cast<float>(number_at(value, i));
    return;
  }
  with_type(type, [&]<class From>(From) {
    const auto from = value.as<From>();
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = static_cast<float>(from[i]);
  });
}

}  // namespace covey
