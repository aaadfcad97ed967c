#pragma once

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/formats/byte_store.hpp"
#include "core/formats/tensor_value.hpp"

// Every reader here throws an `input_error` that starts with the array's origin.

namespace covey {

/// A row-major array that stays in its file. The file is known to hold all of it.
struct stored_array {
  std::string origin;  ///< The file, and the member of an archive.
  std::string name;    ///< Of the member or the tensor, else the file's stem.
  element_type type = element_type::float32;
  tensor_shape shape;
  shared_store store;
  std::uint64_t offset = 0;
  bool big_endian = false;
  /// For strings, whose type is `encoded`: each one's bytes, and those of a character.
  std::size_t string_bytes = 0;
  std::size_t character_bytes = 0;

  std::size_t width() const { return character_bytes > 0 ? string_bytes : size_of(type); }

  /// Fills `out` with little-endian elements, from number `first` of the flattened array.
  void read(std::uint64_t first, std::span<std::byte> out) const {
    store->read(offset + first * width(), out);
    if (!big_endian) return;
    const auto unit = character_bytes > 0 ? character_bytes : width();
    for (std::size_t at = 0; at < out.size(); at += unit)
      std::ranges::reverse(out.subspan(at, unit));
  }
};

/// Bytes that were read from an array of strings, as an encoded value.
tensor_value text_in(const stored_array& array, tensor_shape shape,
                     std::span<const std::byte> bytes);

inline std::uint64_t element_count(std::span<const std::int64_t> shape) {
  return byte_count(element_type::uint8, {shape.begin(), shape.end()});
}

/// An array in Fortran order is rewritten into a temporary file.
stored_array open_npy(shared_store store, const std::string& origin);
stored_array open_npy(const std::filesystem::path& file);

/// The header's length does not depend on the first axis, so it can be overwritten in place.
std::string npy_header_for(element_type type, const tensor_shape& shape);

/// Members are opened one by one, so that one which is not needed may be of any kind.
std::vector<std::string> npz_members(const std::filesystem::path& file);
stored_array open_npz_member(const std::filesystem::path& file, const std::string& name);

/// An ONNX TensorProto, which is held in memory.
stored_array decode_tensor_proto(std::span<const std::byte> bytes, const std::string& origin);
stored_array open_tensor_proto(const std::filesystem::path& file);

}  // namespace covey
