#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/formats/picture_input.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {

/// Cuts one array into values for one input of a model.
class array_feed {
public:
  /// Throws `input_error`, naming both types and shapes, where the array cannot feed the input.
  array_feed(stored_array array, tensor_spec input, preprocessing preparation);

  std::uint64_t items() const { return (rows_ + batch_ - 1) / batch_; }

  /// Rows of the array in one item.
  std::uint32_t batch() const { return static_cast<std::uint32_t>(batch_); }

  /// The item's rows that are not padding.
  std::uint32_t rows_in(std::uint64_t item) const;

  /// The last row is repeated to fill a fixed batch.
  tensor_value item(std::uint64_t number) const;

  bool is_scalar() const { return array_.shape.empty(); }
  bool is_padded() const { return rows_ % batch_ != 0; }
  std::string description() const;

private:
  bool cut_rows(const tensor_shape& shape);
  bool cut(const tensor_shape& shape);
  bool cut_pictures();
  tensor_value as_pixels(const tensor_value& bytes, const picture_layout& wanted) const;
  tensor_value normalised(const tensor_value& value) const;

  stored_array array_;
  tensor_spec input_;
  preprocessing preparation_;
  std::uint64_t rows_ = 1;
  std::uint64_t batch_ = 1;
  tensor_shape item_shape_;
  std::optional<picture_layout> pixels_;  ///< Set if bytes are scaled as pixels for a float input.
  bool moves_channels_ = false;
  std::size_t channels_ = 1;
  std::size_t channel_run_ = 1;
};

}  // namespace covey
