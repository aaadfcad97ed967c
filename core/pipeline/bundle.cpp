#include "core/pipeline/bundle.hpp"

#include <charconv>

#include "core/error.hpp"
#include "core/onnx/named_values.hpp"

namespace covey {

tensor_value pack_bundle(const bundle& items) {
  named_values values;
  for (const auto& [item, value] : items) values.push_back({std::to_string(item), value});
  return pack_values(values);
}

bundle unpack_bundle(const tensor_value& packed) {
  bundle items;
  for (auto& [name, value] : unpack_values(packed)) {
    std::uint64_t item = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), item).ec != std::errc())
      throw protocol_error("a bundle has an item without a number");
    items.emplace_hint(items.end(), item, std::move(value));
  }
  return items;
}

}  // namespace covey
