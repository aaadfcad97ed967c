#pragma once

#include <filesystem>

#include "core/formats/tensor_value.hpp"

namespace covey {

/// Streams plain arrays into one new .npy file, joined along their first axis; a scalar is one row.
/// Whenever the process is killed or the disk fills, NumPy loads every array that was appended.
class npy_writer {
public:
  explicit npy_writer(std::filesystem::path file) : file_(std::move(file)) {}

  const std::filesystem::path& file() const { return file_; }
  std::int64_t rows() const { return shape_.empty() ? 0 : shape_.front(); }

  /// The type and the later axes must be those of the first value. Throws `std::system_error`.
  void append(const tensor_value& value);

private:
  std::filesystem::path file_;
  element_type type_ = element_type::float32;
  tensor_shape shape_;  ///< Empty before the first value.
};

}  // namespace covey
