#include "core/generate/decoder_step.hpp"

#include <iterator>

#include "core/error.hpp"

namespace covey {
namespace {

/// Values before the step's tensors, which have no names.
constexpr std::size_t own_values = 4;

template <class T>
named_value list_of(element_type type, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {"", {type, {static_cast<std::int64_t>(bytes.size() / size_of(type))}, bytes}};
}

template <class T>
std::vector<T> list_in(const named_value& entry) {
  return {entry.value.as<T>().begin(), entry.value.as<T>().end()};
}

}  // namespace

tensor_value pack_step(const decoder_step& step) {
  const std::vector slot{step.first_slot};
  named_values values{list_of(element_type::int64, slot), list_of(element_type::int64, step.starts),
                      list_of(element_type::int32, step.tokens),
                      list_of(element_type::float64, step.choices)};
  values.insert(values.end(), step.tensors.begin(), step.tensors.end());
  return pack_values(values);
}

decoder_step unpack_step(const tensor_value& packed) {
  const auto values = unpack_values(packed);
  if (values.size() < own_values || values[0].value.bytes.size() != sizeof(std::int64_t))
    throw protocol_error("a step of a language model is damaged");
  return {values[0].value.as<std::int64_t>()[0],
          list_in<std::int64_t>(values[1]),
          list_in<token_id>(values[2]),
          list_in<sampling>(values[3]),
          {values.begin() + own_values, values.end()}};
}

}  // namespace covey
