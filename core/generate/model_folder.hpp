#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "core/generate/sampling.hpp"

namespace covey {

/// What the JSON files beside a language model say of it. A size that they do not state is zero.
struct model_folder {
  std::filesystem::path path;
  std::filesystem::path model_file;
  std::int64_t context = 0;
  std::int64_t vocabulary = 0;
  std::int64_t hidden_size = 0;
  std::int64_t heads = 0;
  std::int64_t head_size = 0;
  std::vector<token_id> end_tokens;
};

/// Whether the path is a folder with a tokenizer or a `genai_config.json`.
bool holds_language_model(const std::filesystem::path& folder);

/// Reads what onnxruntime-genai's builder or Optimum wrote. Throws `input_error`.
model_folder read_model_folder(const std::filesystem::path& folder);

}  // namespace covey
