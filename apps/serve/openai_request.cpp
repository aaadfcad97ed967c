#include "apps/serve/openai_request.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <random>

#include "apps/serve/request_json.hpp"

namespace covey {
namespace {

using nlohmann::json;

constexpr std::size_t most_choices = 16;
constexpr std::size_t most_stops = 16;
constexpr std::size_t longest_stop = 1024;
constexpr std::uint64_t usual_completion_tokens = 16;

/// Parameters that covey does not have, each with the JSON of the value that asks for nothing.
constexpr std::array<std::pair<const char*, const char*>, 19> unsupported_parameters{
    {{"frequency_penalty", "0"},
     {"presence_penalty", "0"},
     {"repetition_penalty", "1"},
     {"top_k", "0"},
     {"min_p", "0"},
     {"logit_bias", "{}"},
     {"logprobs", "false"},
     {"top_logprobs", "0"},
     {"echo", "false"},
     {"suffix", R"("")"},
     {"best_of", "1"},
     {"tools", "[]"},
     {"functions", "[]"},
     {"response_format", R"({"type": "text"})"},
     {"modalities", R"(["text"])"},
     {"audio", "null"},
     {"prediction", "null"},
     {"web_search_options", "null"},
     {"reasoning_effort", R"("none")"}}};

/// These say who asks, or how OpenAI is to bill and store that, and would change no answer.
constexpr std::array harmless_parameters{"user",         "metadata",           "store",
                                         "service_tier", "safety_identifier",  "prompt_cache_key",
                                         "tool_choice",  "parallel_tool_calls"};

constexpr std::array known_parameters{
    "model", "messages", "prompt", "max_tokens", "max_completion_tokens", "temperature",
    "top_p", "seed",     "stop",   "stream",     "stream_options",        "n"};

[[noreturn]] void refuse_parameter(const char* name, std::string_view problem) {
  throw openai_error(400, fmt::format("\"{}\" {}", name, problem), name);
}

void check_parameter(const std::string& name, const json& value) {
  if (std::ranges::count(known_parameters, name) + std::ranges::count(harmless_parameters, name) >
      0)
    return;
  const auto* unsupported =
      std::ranges::find(unsupported_parameters, name, [](auto& each) { return each.first; });
  if (unsupported == unsupported_parameters.end())
    throw openai_error(400, fmt::format("there is no parameter \"{}\"", name), nullptr,
                       "unknown_parameter");
  if (value != json::parse(unsupported->second))
    throw openai_error(400, fmt::format("covey does not support \"{}\"", name), unsupported->first,
                       "unsupported_parameter");
}

/// Null counts as absent.
json parameters_in(std::string_view body) {
  auto given = outline_of_request(body);
  if (!given.is_object()) throw input_error("the request must be a JSON object");
  auto parameters = json::object();
  for (const auto& [name, value] : given.items()) {
    if (value.is_null()) continue;
    check_parameter(name, value);
    parameters[name] = std::move(value);
  }
  return parameters;
}

double number_in(const json& parameters, const char* name, double most) {
  const auto value = parameters.value(name, json(1));
  if (!value.is_number() || value < 0 || value > most)
    refuse_parameter(name, fmt::format("must be a number from 0 to {}", most));
  return value;
}

std::uint64_t count_in(const json& parameters, const char* name, std::uint64_t usual) {
  const auto value = parameters.value(name, json(usual));
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() == 0)
    refuse_parameter(name, "must be a whole number above 0");
  return value;
}

bool flag_in(const json& parameters, const char* name) {
  const auto value = parameters.value(name, json());
  if (!value.is_boolean() && !value.is_null()) refuse_parameter(name, "must be true or false");
  return value == true;
}

std::vector<std::string> stops_in(const json& parameters) {
  const auto given = parameters.value("stop", json::array());
  const auto is_stop = [](const json& stop) {
    return stop.is_string() && !stop.get<std::string>().empty() &&
           stop.get<std::string>().size() <= longest_stop;
  };
  // A string iterates as a list of one.
  if (given.is_object() || given.size() > most_stops || !std::ranges::all_of(given, is_stop))
    refuse_parameter(
        "stop", fmt::format("must be up to {} strings of 1 to {} bytes", most_stops, longest_stop));
  return {given.begin(), given.end()};
}

std::string text_of_content(const json& content) {
  if (content.is_string()) return content;
  if (!content.is_array())
    refuse_parameter("messages", "needs a \"content\" of text in each message");
  std::vector<std::string> texts;
  for (const auto& part : content) {
    if (!part.is_object() || part.value("type", json()) != "text" ||
        !part.value("text", json()).is_string())
      refuse_parameter("messages", "may have only parts of the type \"text\"");
    texts.push_back(part["text"]);
  }
  return fmt::to_string(fmt::join(texts, "\n"));
}

std::vector<token_id> chat_prompt(const json& parameters, const language_model& model) {
  const auto given = parameters.value("messages", json());
  if (!given.is_array() || given.empty())
    refuse_parameter("messages", "must be a list of one message or more");
  auto messages = json::array();
  for (const auto& message : given) {
    const auto role = message.is_object() ? message.value("role", json()) : json();
    if (role != "system" && role != "developer" && role != "user" && role != "assistant")
      refuse_parameter("messages",
                       "needs a \"role\" of system, developer, user or assistant in each message");
    messages.push_back({{"role", role == "developer" ? "system" : role},
                        {"content", text_of_content(message.value("content", json()))}});
  }
  const auto text = messages.dump();
  check_prompt_bytes(model, text.size());
  return model.words->encode_chat(text);
}

std::vector<token_id> plain_prompt(const json& prompt, const language_model& model) {
  if (prompt.is_string()) {
    check_prompt_bytes(model, prompt.get_ref<const std::string&>().size());
    return model.words->encode(prompt);
  }
  if (!prompt.is_array() || !std::ranges::all_of(prompt, [](auto& token) {
        return token.is_number_unsigned() && token <= INT32_MAX;
      }))
    refuse_parameter("prompt", "must be a text or a list of tokens, or a list of those");
  return prompt;
}

json prompts_in(const json& parameters) {
  auto given = parameters.value("prompt", json());
  return given.is_array() && !given.empty() && !given[0].is_number() ? given : json::array({given});
}

sequence_request settings_in(const json& parameters, bool is_chat) {
  const auto seed = parameters.value("seed", json(std::random_device()()));
  if (!seed.is_number_integer()) refuse_parameter("seed", "must be a whole number");
  const auto* limit =
      parameters.contains("max_completion_tokens") ? "max_completion_tokens" : "max_tokens";
  return {.max_tokens = count_in(parameters, limit, is_chat ? UINT32_MAX : usual_completion_tokens),
          .temperature = number_in(parameters, "temperature", 2),
          .top_p = number_in(parameters, "top_p", 1),
          .seed = seed.get<std::uint64_t>()};
}

}  // namespace

void require_model(const served_model& model, const std::string& name) {
  if (name == model.language_name || name == model.name) return;
  throw openai_error(
      404,
      fmt::format(R"(there is no model "{}"; this server has "{}")", name, model.language_name),
      "model", "model_not_found");
}

openai_request read_openai_request(std::string_view body, const served_model& model, bool is_chat) {
  const auto parameters = parameters_in(body);
  const auto name = parameters.value("model", json(model.name));
  if (!name.is_string()) refuse_parameter("model", "must be a string");
  require_model(model, name);
  if (const auto* other = is_chat ? "prompt" : "messages"; parameters.contains(other))
    refuse_parameter(other,
                     is_chat ? "belongs to /v1/completions" : "belongs to /v1/chat/completions");
  const auto options = parameters.value("stream_options", json::object());
  if (!options.is_object()) refuse_parameter("stream_options", "must be an object");

  openai_request request{.copies = count_in(parameters, "n", 1),
                         .stops = stops_in(parameters),
                         .streams = flag_in(parameters, "stream"),
                         .streams_usage = flag_in(options, "include_usage")};
  const auto prompts = prompts_in(parameters);
  if (request.copies > most_choices / prompts.size())
    refuse_parameter("n",
                     fmt::format("times the number of prompts must be {} at most", most_choices));
  const auto settings = settings_in(parameters, is_chat);
  for (const auto& prompt : prompts) {
    auto choice = settings;
    choice.prompt =
        is_chat ? chat_prompt(parameters, *model.language) : plain_prompt(prompt, *model.language);
    for (std::size_t copy = 0; copy < request.copies; ++copy, ++choice.seed)
      request.choices.push_back(choice);
  }
  return request;
}

}  // namespace covey
