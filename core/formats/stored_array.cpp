#include "core/formats/stored_array.hpp"

#include <algorithm>
#include <utility>

namespace covey {

void stored_array::read(std::uint64_t first, std::span<std::byte> out) const {
  const auto width = size_of(type);
  store->read(offset + first * width, out);
  if (!big_endian) return;
  for (std::size_t at = 0; at < out.size(); at += width)
    std::ranges::reverse(out.subspan(at, width));
}

tensor_value stored_array::read(std::uint64_t first, tensor_shape part) const {
  std::vector<std::byte> bytes(byte_count(type, part));
  read(first, bytes);
  return owning(type, std::move(part), std::move(bytes));
}

std::uint64_t element_count(std::span<const std::int64_t> shape) {
  return byte_count(element_type::uint8, {shape.begin(), shape.end()});
}

}  // namespace covey
