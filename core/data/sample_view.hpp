#pragma once

#include "core/data/options.hpp"
#include "core/data/stored_data.hpp"

namespace covey {

/// Stored samples as a model takes them: `read`, and then `normalise`. Training, scoring, inference
/// and serving all go through it.
struct sample_view {
  sample_shape shape;
  sample_shape model_shape;  ///< The model's shape for the same values, perhaps flattened.
  sample_reader read;
  bool costly = false;
  std::vector<std::string> columns;
  preprocessing preparation;
  std::vector<std::string> warnings;
  std::shared_ptr<const parsed_table> table;  ///< That `read` takes its rows from, if any.

  void normalise(std::span<float> sample) const {
    covey::normalise(preparation, shape.channels, shape.height * shape.width, sample);
  }
};

/// Refers to `stored`, which must outlive it. Throws `input_error` where the options do not suit
/// the data.
sample_view view_of(const stored_data& stored, const data_options& options);

}  // namespace covey
