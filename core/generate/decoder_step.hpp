#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/generate/sampling.hpp"
#include "core/onnx/named_values.hpp"

namespace covey {

// The names that onnxruntime-genai's builder and Optimum both give to a decoder's ports.
inline constexpr std::string_view ids_port = "input_ids";
inline constexpr std::string_view mask_port = "attention_mask";
inline constexpr std::string_view positions_port = "position_ids";
inline constexpr std::string_view logits_port = "logits";
inline constexpr std::string_view past_prefix = "past_key_values.";
inline constexpr std::string_view present_prefix = "present.";

/// An input that the last stage gains: the first position that gets logits.
inline constexpr std::string_view first_scored_port = "covey.first_scored";

/// One pass through a language model's stages: a piece of a prompt, or one token for each of
/// several sequences. A stage forgets what its slots hold past `starts`, so a step can be repeated.
struct decoder_step {
  std::int64_t first_slot = 0;       ///< The rows have consecutive slots of the cache.
  std::vector<std::int64_t> starts;  ///< By row: the tokens that come before this step's.
  std::vector<token_id> tokens;   ///< Row by row. The last stage leaves only those it has chosen.
  std::vector<sampling> choices;  ///< By row. Empty if no next token is wanted.
  /// What later stages need of earlier ones. A step without rows uses no cache: these are then all
  /// the model's inputs, and in the end all its outputs.
  named_values tensors;

  std::int64_t rows() const { return std::ssize(starts); }
  std::int64_t length() const { return starts.empty() ? 0 : std::ssize(tokens) / rows(); }
};

tensor_value pack_step(const decoder_step& step);

/// Throws `protocol_error` for damaged bytes.
decoder_step unpack_step(const tensor_value& packed);

}  // namespace covey
