#include <unistd.h>
#include <boost/algorithm/string/replace.hpp>
#include <future>
#include <iostream>
#include <random>

#include "apps/json.hpp"
#include "apps/pipeline/plan_report.hpp"
#include "apps/pipeline/running.hpp"
#include "apps/terminal.hpp"
#include "apps/text_file.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

constexpr std::uint32_t usual_max_tokens = 256;

struct generate_arguments : run_arguments {
  std::string prompt = "-";
  bool chat = false;
  std::string system;
  std::optional<std::uint32_t> max_tokens;
  std::optional<double> temperature;
  std::optional<double> top_p;
  std::optional<std::uint32_t> seed;
  std::vector<std::string> stops;
  bool json = false;
};

class generation_logger : public pipeline_logger {
public:
  using pipeline_logger::pipeline_logger;

  void running() override { began_ = began_.value_or(now()); }

  /// When the first stages were loaded.
  std::optional<instant> began() const { return began_; }

private:
  std::optional<instant> began_;
};

std::string as_utf8(const std::string& text, std::string_view what) {
  std::string_view rest = text;
  take_characters(rest);
  if (!rest.empty())
    throw input_error("{} is not UTF-8, at byte {}", what, text.size() - rest.size());
  return text;
}

std::vector<token_id> prompt_of(const generate_arguments& arguments, const language_model& model) {
  auto text = arguments.prompt;
  if (text == "-") {
    if (isatty(STDIN_FILENO) != 0)
      throw input_error("give a --prompt, or send one to standard input");
    text = read_text_stream(std::cin, "standard input", "plain");
  }
  if (text.empty()) throw input_error("the prompt is empty");
  check_prompt_bytes(model, as_utf8(text, "the prompt").size());
  if (!arguments.chat) return model.words->encode(text);
  auto messages = json::array();
  if (!arguments.system.empty())
    messages.push_back({{"role", "system"}, {"content", as_utf8(arguments.system, "--system")}});
  messages.push_back({{"role", "user"}, {"content", text}});
  return model.words->encode_chat(json_text(messages));
}

sequence_request sequence_for(const generate_arguments& arguments, const inference_job& request,
                              const language_model& model) {
  if (!arguments.system.empty() && !arguments.chat) throw input_error("--system needs --chat");
  if (arguments.top_p > 1) throw input_error("--top-p must be 1 at most");
  if (std::ranges::count(arguments.stops, "") > 0) throw input_error("--stop must not be empty");
  const auto temperature = arguments.temperature.value_or(arguments.top_p ? 1 : 0);
  if (arguments.seed && temperature == 0) warn("--seed has no effect without a --temperature");
  return {prompt_of(arguments, model), arguments.max_tokens.value_or(usual_max_tokens), temperature,
          arguments.top_p.value_or(1),
          arguments.seed ? *arguments.seed : request.seed.value_or(std::random_device()())};
}

/// Adds to `text` as it comes, and prints it unless it is to be `quiet`.
void read_text(completion& answer, bool quiet, std::string& text) {
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  while (answer.finish_reason().empty()) {
    auto piece = answer.next(seconds(1));
    text += piece;
    if (quiet) continue;
    if (is_terminal) boost::replace_all(piece, "\x1b", "\\x1b");
    if (!(std::cout << piece << std::flush)) throw std::runtime_error("cannot write the text");
  }
}

json generation_summary(const completion& answer, const std::string& text, const pipeline_job& job,
                        const pipeline_outcome& outcome, std::optional<instant> began) {
  const auto first = answer.first_token_time();
  json summary{
      {"text", text},
      {"prompt_tokens", answer.prompt()},
      {"tokens", answer.tokens()},
      {"finish_reason", answer.finish_reason().empty() ? json() : json(answer.finish_reason())},
      {"tokens_per_second", or_null(answer.tokens_per_second())},
      {"first_token_ms", first && began ? json(milliseconds(*first - *began)) : json()},
      {"error", outcome.cause ? json(outcome.cause->reason) : json()}};
  if (outcome.plan) summary.update(plan_json(job, *outcome.plan));
  summary.update(
      {{"plans", outcome.plans}, {"left", outcome.left}, {"peak_memory", outcome.peak_memory}});
  return summary;
}

int generate(const generate_arguments& arguments) {
  set_verbosity(arguments.quiet, arguments.verbose);
  const auto request = read_inference_job(arguments, model_use::one_text);
  const auto& model = *request.language;
  completion answer(model, sequence_for(arguments, request, model), arguments.stops,
                    !arguments.chat);
  model.sequences->finish();

  observability watchers(request.dashboard, arguments.trace);
  generation_logger logger(request, watchers.history());
  launcher nodes(request.job.cluster);
  std::string text;
  const auto give_up = [&] { model.sequences->close({"interrupted"}); };
  auto reader = std::async(std::launch::async, [&]() -> std::optional<failure> {
    try {
      read_text(answer, arguments.json, text);
      return std::nullopt;
    } catch (const std::exception& error) {
      give_up();
      return failure_of(error);
    }
  });
  pipeline_outcome outcome;
  try {
    outcome = run_pipeline(request, nodes, logger, watchers, give_up);
  } catch (...) {
    give_up();
    throw;
  }
  const auto refusal = reader.get();
  watchers.finish();
  outcome.interrupted = outcome.interrupted || signal_caught();
  if (!outcome.cause && !outcome.interrupted) outcome.cause = refusal;

  if (arguments.json && outcome.plan) {
    write_json_line(std::cout,
                    generation_summary(answer, text, request.job, outcome, logger.began()),
                    "the summary");
  } else if (!text.empty()) {
    std::cout << '\n' << std::flush;
  }
  if (const auto rate = answer.tokens_per_second()) {
    say(fmt::format(
        "Generated {} at {:.1f} a second{}{}.", format_count(answer.tokens().size(), "token"),
        *rate, request.job.cluster.emulated() ? " (emulated)" : "",
        answer.finish_reason() == "length" ? ", up to the limit of --max-tokens or the context"
                                           : ""));
  }
  return exit_status(outcome);
}

}  // namespace

command generate_command() {
  const auto to = std::make_shared<generate_arguments>();
  return {
      "generate", "Continue a text with a language model that is cut across nodes",
      R"(covey generate --set model.source=smollm --chat --prompt "Why is the sky blue?")",
      to->around(
          {{"--prompt", "TEXT", "What to continue or answer (default: standard input)",
            &to->prompt},
           {"--chat", "", "Apply the model's chat template", &to->chat},
           {"--system", "TEXT", "With --chat, the system message", &to->system},
           {"--max-tokens", "N", "The most to generate (default: 256)", &to->max_tokens, false,
            UINT32_MAX},
           {"--temperature", "T", "Sample, in place of taking the likeliest token",
            &to->temperature, false, 0, true},
           {"--top-p", "P", "Sample only among the likeliest tokens that add up to P", &to->top_p},
           {"--seed", "N", "For sampling (default: the job's, or a new one)", &to->seed, false,
            UINT32_MAX, true},
           {"--stop", "TEXT", "End before this text. May be repeated", &to->stops},
           {"--json", "", "Print the text, the tokens and the figures as JSON", &to->json}}),
      [to] { return generate(*to); }};
}

}  // namespace covey
