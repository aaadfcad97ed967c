#pragma once

#include <filesystem>

#include <string>
#include "core/formats/tensor_value.hpp"

namespace covey {

/// Streams plain arrays into one new .npy file, joined along their first axis; a scalar is one row.
/// Whenever the process is killed or the disk fills, NumPy loads every array that was flushed.
class npy_writer {
public:
  explicit npy_writer(std::filesystem::path file) : file_(std::move(file)) {}

  /// Goes on with a file that held an array of that shape, and drops whatever came after. Throws
  /// `std::system_error`.
  npy_writer(std::filesystem::path file, element_type type, tensor_shape shape);

  const std::filesystem::path& file() const { return file_; }
  element_type type() const { return type_; }
  const tensor_shape& shape() const { return shape_; }
  std::int64_t rows() const { return shape_.empty() ? 0 : shape_.front(); }

  /// The type and the later axes must be those of the first value.
  void append(const tensor_value& value);

  /// Writes what has been appended. Throws `std::system_error`, and is then of no more use.
  void flush();

private:
  std::filesystem::path file_;
  element_type type_ = element_type::float32;
  tensor_shape shape_;  ///< Empty before the first value.
  std::string unwritten_;
  bool is_flushed_ = true;
  bool has_file_ = false;
};

}  // namespace covey
