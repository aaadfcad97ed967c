#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/generate/sampling.hpp"

namespace covey {

/// A model's tokenizer and chat template, by onnxruntime-genai's library, which is loaded when it
/// is first used. Any thread may call it. What the library refuses is an `input_error`.
class tokenizer {
public:
  explicit tokenizer(const std::filesystem::path& folder);

  /// With whatever the model expects before a text, such as a start token.
  std::vector<token_id> encode(const std::string& text) const { return encode(text, true); }

  /// `messages` is a JSON list in OpenAI's form. The tokens end where the assistant's turn begins.
  std::vector<token_id> encode_chat(const std::string& messages) const;

  /// Takes a sequence's tokens one by one, and returns the whole characters that each completes.
  /// Special tokens have no text. It must not outlive the tokenizer.
  std::function<std::string(token_id)> decoder() const;

private:
  std::vector<token_id> encode(const std::string& text, bool adds_special_tokens) const;

  std::shared_ptr<void> handle_;
  mutable std::mutex mutex_;
};

}  // namespace covey
