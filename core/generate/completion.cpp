#include "core/generate/completion.hpp"

#include <algorithm>
#include <utility>

namespace covey {
namespace {

/// No vocabulary has tokens that are this long on average.
constexpr std::size_t most_bytes_in_a_token = 128;

[[noreturn]] void refuse_length(const language_model& model, const std::string& length) {
  throw prompt_too_long("the prompt has {}, but the context holds {} tokens with the answer{}",
                        length, model.context,
                        model.context < model.own_context
                            ? fmt::format("; generate.context may be up to {}", model.own_context)
                            : "");
}

void check_prompt(const language_model& model, const std::vector<token_id>& prompt) {
  if (prompt.empty()) throw input_error("the prompt is empty");
  if (prompt.size() >= model.context) refuse_length(model, fmt::format("{} tokens", prompt.size()));
  for (const auto token : prompt) {
    if (token < 0 || token >= model.vocabulary)
      throw input_error("the prompt has token {}, but the model's are 0 to {}", token,
                        model.vocabulary - 1);
  }
}

void throw_if_failed(const sequence_event& event) {
  if (event.end != sequence_end::failed) return;
  if (event.cause.bad_input) throw input_error("{}", event.cause.reason);
  throw std::runtime_error(event.cause.reason);
}

}  // namespace

void check_prompt_bytes(const language_model& model, std::size_t bytes) {
  if (bytes > most_bytes_in_a_token * model.context + 4096)
    refuse_length(model, fmt::format("{} bytes", bytes));
}

completion::completion(const language_model& model, sequence_request request,
                       std::vector<std::string> stops, bool continues)
    : decode_(model.words->decoder()), stops_(std::move(stops)) {
  check_prompt(model, request.prompt);
  if (continues) std::ranges::for_each(request.prompt, decode_);
  sequence_ = model.sequences->submit(std::move(request));
}

completion::~completion() { sequence_->cancel(); }

std::string completion::next(seconds patience) {
  const auto event = sequence_->next(patience);
  if (!event) return {};
  throw_if_failed(*event);
  cached_tokens_ = event->cached_tokens;
  first_time_ = first_time_.value_or(event->time);
  std::string text;
  if (event->token && event->end != sequence_end::end_token) {
    last_time_ = event->time;
    text = stops_.add(decode_(tokens_.emplace_back(*event->token)));
  }
  if (!stops_.stopped() && !event->end) return text;
  sequence_->cancel();
  finish_reason_ = stops_.stopped() || event->end == sequence_end::end_token ? "stop" : "length";
  return text + stops_.rest();
}

std::optional<double> completion::tokens_per_second() const {
  if (tokens_.size() < 2 || !first_time_) return std::nullopt;
  return static_cast<double>(tokens_.size() - 1) / (last_time_ - *first_time_).count();
}

named_values run_without_cache(sequence_queue& sequences, named_values inputs) {
  const auto run = sequences.submit({.inputs = std::move(inputs)});
  // The pipeline has the deadline, and fails the sequence when it passes.
  for (;;) {
    auto event = run->next(seconds(1));
    if (!event) continue;
    throw_if_failed(*event);
    return std::move(event->outputs);
  }
}

}  // namespace covey
