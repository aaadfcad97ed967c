#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "core/data/batch.hpp"

namespace covey {

/// The bytes of an ONNX file with its external weights taken in, for `model_request::file`.
/// Throws `input_error` for a damaged file, for one above 2 GiB, and for weights that are missing,
/// too short, or outside the model's folder.
std::shared_ptr<const std::string> read_model_file(const std::filesystem::path& file);

/// What a file states, before any data is read. A length of 0 is free, or not stated.
struct model_summary {
  sample_shape input;  ///< Channels first, whatever the file's order; filled up with ones.
  bool channels_last = false;
  bool tokens = false;      ///< The input goes into an embedding.
  std::size_t outputs = 0;  ///< For a sample, or for a token.
  std::map<std::string, std::string> metadata;
};

/// Throws `input_error`, which names the model and every operator that cannot be trained.
model_summary summarise_model(const std::string& name, const std::string& bytes);

}  // namespace covey
