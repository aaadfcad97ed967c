#pragma once

#include "core/data/dataset.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {

/// The options with which data becomes values of this input, whose first axis is the batch.
data_options options_for(const tensor_spec& input, const preprocessing& preparation);

/// Cuts an array or a data set into values for one input of a model, prepared as for training.
class array_feed {
public:
  /// Throws `input_error`, naming both types and shapes, where the array cannot feed the input.
  array_feed(stored_array array, tensor_spec input, const preprocessing& preparation);
  /// `samples` were loaded with `options_for` the input.
  array_feed(std::shared_ptr<const dataset> samples, tensor_spec input, bool channels_last);

  std::uint64_t items() const { return (rows_ + batch_ - 1) / batch_; }
  /// Rows of the array in one item.
  std::uint32_t batch() const { return static_cast<std::uint32_t>(batch_); }
  /// The item's rows that are not padding.
  std::uint32_t rows_in(std::uint64_t item) const;
  /// The last row is repeated to fill a fixed batch.
  tensor_value item(std::uint64_t number) const;

  /// Null unless the rows are those of a table.
  const std::shared_ptr<const parsed_table>& table() const { return table_; }

  /// Whole numbers other than bytes are not scaled, although the model was trained on pixels.
  bool has_unscaled_pixels() const { return has_unscaled_pixels_; }

  bool is_scalar() const { return array_.shape.empty(); }
  bool is_padded() const { return rows_ % batch_ != 0; }
  std::string description() const;
  const std::vector<std::string>& warnings() const { return warnings_; }

private:
  bool cut_rows(const tensor_shape& shape);
  bool cut(const tensor_shape& shape);
  void cut_samples(std::uint64_t count, sample_shape shape);
  sample_shape prepare(tensor_shape rows, const data_options& options);
  bool rearrange(const preprocessing& preparation);
  tensor_value prepared_item(std::uint64_t number) const;

  stored_array array_;
  tensor_spec input_;
  std::uint64_t rows_ = 1;
  std::uint64_t batch_ = 1;
  tensor_shape item_shape_;
  tensor_shape row_shape_;  ///< In the array.
  bool has_batch_axis_ = true;
  sample_reader prepared_;         ///< Empty if the array's values need no preparation.
  std::size_t last_channels_ = 0;  ///< Their number, if the model has them last.
  std::vector<std::string> warnings_;
  std::shared_ptr<const parsed_table> table_;
  bool has_unscaled_pixels_ = false;
};

}  // namespace covey
