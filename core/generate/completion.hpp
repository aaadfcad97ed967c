#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/generate/sequence.hpp"
#include "core/generate/stop_filter.hpp"
#include "core/generate/tokenizer.hpp"

namespace covey {

/// A running language model, as its callers see it.
struct language_model {
  std::shared_ptr<const tokenizer> words;
  std::shared_ptr<sequence_queue> sequences;
  std::size_t context = 0;
  std::size_t own_context = 0;  ///< What the model allows. Zero if unknown.
  std::int64_t vocabulary = 0;
};

/// The prompt leaves no room for an answer.
struct prompt_too_long : input_error {
  using input_error::input_error;
};

/// Throws `prompt_too_long` for a text so long that it need not be tokenised to know that.
void check_prompt_bytes(const language_model& model, std::size_t bytes);

/// One sequence as text. Destroying it frees the sequence. Used by one thread.
class completion {
public:
  /// Throws `input_error` for a prompt that the model cannot take. Where the text `continues` the
  /// prompt's, it keeps a space at its start.
  completion(const language_model& model, sequence_request request, std::vector<std::string> stops,
             bool continues);
  completion(const completion&) = delete;
  completion& operator=(const completion&) = delete;
  ~completion();

  /// The text that the next token completes; empty too if none comes in that time. Throws
  /// `input_error` if the model refuses the sequence, and `runtime_error` if the pipeline stops.
  std::string next(seconds patience);

  /// "stop" or "length". Empty until it has finished.
  std::string_view finish_reason() const { return finish_reason_; }

  const std::vector<token_id>& prompt() const { return sequence_->request.prompt; }
  /// Without an end token.
  const std::vector<token_id>& tokens() const { return tokens_; }
  std::size_t cached_tokens() const { return cached_tokens_; }

  std::optional<instant> first_token_time() const { return first_time_; }
  /// From the first token to the last.
  std::optional<double> tokens_per_second() const;

private:
  std::function<std::string(token_id)> decode_;
  stop_filter stops_;
  std::shared_ptr<sequence> sequence_;
  std::vector<token_id> tokens_;
  std::size_t cached_tokens_ = 0;
  std::string_view finish_reason_;
  std::optional<instant> first_time_;
  instant last_time_;
};

/// Runs the model once, with no cache but what `inputs` has, and returns all its outputs. Blocks,
/// and throws as `completion::next`.
named_values run_without_cache(sequence_queue& sequences, named_values inputs);

}  // namespace covey
