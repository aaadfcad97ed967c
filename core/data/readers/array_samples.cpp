#include "core/data/readers/array_samples.hpp"

#include "core/formats/conversion.hpp"

namespace covey {

stored_data samples_of(const stored_array& rows) {
  std::vector<std::size_t> axes(rows.shape.begin() + 1, rows.shape.end());
  stored_data data{.origin = rows.origin,
                   .size = static_cast<std::size_t>(rows.shape[0]),
                   .of_pixels = rows.type == element_type::uint8 && axes.size() > 1,
                   .may_have_channels_last = axes.size() == 3};
  if (axes.size() == 2) axes.insert(axes.begin(), 1);
  for (; axes.size() > 3; axes.pop_back()) axes[2] *= axes.back();
  axes.resize(3, 1);
  data.shape = {axes[0], axes[1], axes[2]};
  data.read = [rows](std::size_t index, std::span<float> out) {
    read_floats(rows, index * out.size(), out);
  };
  if (data.of_pixels) data.read = pixel_reader(rows.store, rows.offset, data.shape.size());
  return data;
}

void read_floats(const stored_array& array, std::uint64_t first, std::span<float> out) {
  if (array.type == element_type::float32) return array.read(first, std::as_writable_bytes(out));
  thread_local std::vector<std::byte> bytes;
  bytes.resize(out.size() * size_of(array.type));
  array.read(first, bytes);
  to_floats(array.type, bytes, out);
}

}  // namespace covey
