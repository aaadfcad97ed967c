#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/formats/table_plan.hpp"

namespace covey {

enum class channel_order : std::uint8_t { rgb, bgr, grey };

/// How pictures, and the columns of a table, become a model's input. Pixels are scaled to 0..1,
/// and then, like a table's values, have `mean` subtracted and are divided by `deviation`. Both
/// have one entry for each channel or column, or one for all, or none.
struct preprocessing {
  std::size_t height = 0;  ///< Zero: the size that the model asks for, else the picture's own.
  std::size_t width = 0;
  bool letterbox = false;  ///< Keep the aspect ratio, and pad with grey.
  channel_order channels = channel_order::rgb;
  std::vector<float> mean;
  std::vector<float> deviation;

  /// How many channels or columns the mean and the deviation tell apart.
  std::size_t entries() const { return std::max(mean.size(), deviation.size()); }
  bool normalises() const { return !mean.empty() || !deviation.empty(); }
  bool operator==(const preprocessing&) const = default;
};

/// Throws `input_error` unless the mean and the deviation suit that many channels or columns.
void check_normalisation(const preprocessing& preparation, std::size_t channels);

/// Applies the mean and the deviation, where the channel changes after every `run` values.
void normalise(const preprocessing& preparation, std::size_t channels, std::size_t run,
               std::span<float> values);

/// What a trained model's file carries beside the network, so that inference needs no settings.
struct model_notes {
  preprocessing preparation;
  std::vector<std::string> class_names;
  std::vector<std::string> columns;  ///< The names of a table's features, in the input's order.
  std::size_t length = 0;            ///< Of a text's samples; zero if unknown.
  table_plan table;                  ///< Empty unless the file itself prepares a table's columns.
};

/// As entries of an ONNX file's `metadata_props`.
std::map<std::string, std::string> metadata_of(const model_notes& notes);

/// The same as a JSON object.
std::string json_of(const model_notes& notes);

/// For a sentence: "resized to 8 x 8, scaled to 0..1". Empty if there is nothing to do.
std::string describe(const preprocessing& preparation);

/// Defaults where the file has no notes. Throws `input_error` for damaged or newer ones.
model_notes notes_in(const std::map<std::string, std::string>& metadata);

}  // namespace covey
