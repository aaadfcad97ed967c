#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>

#include "core/formats/tensor_value.hpp"

namespace covey {

/// Streams arrays into one .npy file, joined along their first axis; a scalar is one row. A failure
/// to write is a `std::runtime_error`.
class npy_writer {
public:
  /// Replaces the file. Throws `input_error` if it cannot.
  explicit npy_writer(std::filesystem::path file);
  npy_writer(const npy_writer&) = delete;
  npy_writer& operator=(const npy_writer&) = delete;
  ~npy_writer();

  /// Throws `input_error`, and writes nothing, if the type or a later axis differs from the first
  /// value's.
  void append(const tensor_value& value);

  /// Completes the header, as the destructor does. More may be appended afterwards.
  void finish();

private:
  void write_header();
  void check() const;

  std::filesystem::path file_;
  std::ofstream out_;
  element_type type_ = element_type::float32;
  tensor_shape shape_;  ///< Empty before the first value.
};

}  // namespace covey
