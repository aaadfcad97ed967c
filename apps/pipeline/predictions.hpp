#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/data/classes.hpp"
#include "core/formats/preprocessing.hpp"
#include "core/inference/onnx_model.hpp"

namespace covey {

struct predictions {
  class_list classes;  ///< Empty for a regression.
  std::size_t width = 0;
  std::vector<float> values;        ///< For each row, the classes' logits or a regression's values.
  std::vector<std::string> labels;  ///< For each row, if the model names its own choice.

  std::span<const float> row(std::size_t index) const {
    return std::span(values).subspan(index * width, width);
  }
};

/// Finds the predictions among a model's outputs, which may be logits or probabilities, also in
/// scikit-learn's maps.
class prediction_reader {
public:
  /// Throws `input_error` for a model that gives no scores.
  prediction_reader(const onnx_model& model, const model_notes& notes,
                    std::optional<bool> is_regression = {});

  bool is_regression() const { return is_regression_; }

  /// Throws `input_error` unless the outputs have that many rows.
  predictions read(const std::vector<tensor_value>& outputs, std::size_t rows) const;

private:
  class_list classes_;
  std::size_t scores_ = 0;  ///< Among the outputs, as is the next.
  std::optional<std::size_t> labels_;
  bool has_probabilities_ = false;
  bool is_regression_ = false;
};

}  // namespace covey
