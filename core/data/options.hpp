#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/data/batch.hpp"
#include "core/data/table/options.hpp"
#include "core/formats/preprocessing.hpp"

namespace covey {

/// Random changes to training pictures.
struct augmentation {
  bool flip = false;  ///< Left to right, half of the time.
  bool crop = false;  ///< A random crop, after padding with black by an eighth of each side.

  bool operator==(const augmentation&) const = default;
};

struct data_options {
  /// If unset: next-token for text, regression if many labels have fractions, or classification.
  std::optional<task_kind> task;
  std::string target;  ///< A table's label column; else "label", "target", "class" or "y".
  std::vector<std::string> ignore;  ///< A table's columns that are not features.
  preprocessing preparation;
  augmentation augment;
  std::size_t length = 0;  ///< Of a text's samples; else that of `shape`, or 64.

  /// The model's input, channels first and padded with axes of 1. A length of 0 is the data's own.
  std::optional<sample_shape> shape;

  std::vector<std::string> classes;  ///< The agreed list; else the data's own.
  std::vector<std::string> columns;  ///< The agreed order of a table's features; else the file's.

  bool channels_last = false;  ///< The model's file has them last, so data of its shape has too.
  bool unlabelled = false;  ///< For inference: a table needs no labels, and may have more columns.
  table_options table;
  std::vector<float> class_weights;  ///< By the agreed classes. Empty: all count alike.

  bool operator==(const data_options&) const = default;
};

}  // namespace covey
