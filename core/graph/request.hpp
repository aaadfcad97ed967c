#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/data/batch.hpp"
#include "core/graph/precision.hpp"

namespace covey {

/// The settings that determine a model. With a seed, they give the same model on every machine.
struct model_request {
  std::string name;                 ///< A built-in model, or the name of `file` for messages.
  sample_shape input;               ///< Of the data. With a file, empty means the file's own.
  std::size_t classes = 0;          ///< With a file, 0 keeps its head; others may replace it.
  std::vector<std::size_t> hidden;  ///< The widths of `mlp` or `char-lstm`; empty for the default.
  task_kind task = task_kind::classification;  ///< `char-lstm` always predicts the next token.
  std::shared_ptr<const std::string> file;     ///< From `read_model_file`.
  std::vector<std::string> freeze;             ///< Prefixes of parameters' names.
  bool initialise = false;                     ///< Draw new weights in place of the file's.
  bool freeze_statistics = false;              ///< Of every batch normalisation.
  precision_kind precision = precision_kind::fp32;
  /// For each output, the one of the file's head that it takes over, or -1. Empty: see `classes`.
  std::vector<std::int32_t> head_rows;
};

}  // namespace covey
