#include "apps/serve/openai_routes.hpp"

#include <ctime>
#include <deque>
#include <nlohmann/json.hpp>
#include <random>

#include "apps/serve/openai_request.hpp"

namespace covey {
namespace {

using nlohmann::ordered_json;

constexpr std::string_view openai_models_path = "/v1/models";

/// How often a caller that waits is looked at, to see whether it is still there.
constexpr seconds hang_up_check{0.1};

/// A stream that pauses sends a comment this often, so that clients and proxies keep it open.
constexpr seconds keep_alive{5};

/// A model may make bytes that are no UTF-8.
std::string wire_text(const ordered_json& value) {
  return value.dump(-1, ' ', false, ordered_json::error_handler_t::replace);
}

std::string error_text(int status, const std::string& message, const char* param = nullptr,
                       const char* code = nullptr) {
  const auto or_null = [](const char* text) {
    return text != nullptr ? ordered_json(text) : ordered_json();
  };
  if (status == 401) code = "invalid_api_key";
  const auto* type = status >= 500   ? "server_error"
                     : status == 429 ? "rate_limit_error"
                                     : "invalid_request_error";
  return wire_text({{"error",
                     {{"message", message},
                      {"type", type},
                      {"param", or_null(param)},
                      {"code", or_null(code)}}}});
}

ordered_json model_entry(const served_model& model) {
  static const auto started = std::time(nullptr);
  return {{"id", model.language_name},
          {"object", "model"},
          {"created", started},
          {"owned_by", "covey"},
          {"max_model_len", model.language->context}};
}

/// One request's choices. They are generated at once, and read in turn.
class openai_answer {
public:
  openai_answer(const served_model& model, const openai_request& request, bool is_chat)
      : is_chat_(is_chat), copies_(request.copies), streams_usage_(request.streams_usage) {
    std::random_device random;
    head_ = {
        {"id", fmt::format("{}-{:08x}{:08x}", is_chat ? "chatcmpl" : "cmpl", random(), random())},
        {"object", !is_chat          ? "text_completion"
                   : request.streams ? "chat.completion.chunk"
                                     : "chat.completion"},
        {"created", std::time(nullptr)},
        {"model", model.language_name}};
    for (const auto& choice : request.choices)
      choices_.emplace_back(*model.language, choice, request.stops, !is_chat);
  }

  std::string whole(http_request& call) {
    auto body = head_;
    for (std::size_t index = 0; index < choices_.size(); ++index) {
      std::string text;
      while (choices_[index].finish_reason().empty()) {
        if (call.hung_up()) throw http_error(400, "the caller has hung up");
        text += choices_[index].next(hang_up_check);
      }
      body["choices"].push_back(
          entry(index, "message", {{"role", "assistant"}, {"content", text}}, true));
    }
    body["usage"] = usage();
    return wire_text(body);
  }

  void stream(const http_writer& write) try {
    for (std::size_t index = 0; index < choices_.size(); ++index) {
      if (!stream_choice(index, write)) return;
    }
    if (streams_usage_) write(event(ordered_json::array(), usage()));
    write("data: [DONE]\n\n");
  } catch (const std::exception& error) {
    write("data: " + error_text(500, error.what()) + "\n\n");
  }

private:
  /// False if the caller has gone.
  bool stream_choice(std::size_t index, const http_writer& write) {
    const auto send = [&](const ordered_json& delta, bool is_last) {
      return write(event(ordered_json::array({entry(index, "delta", delta, is_last)}), {}));
    };
    auto& choice = choices_[index];
    bool is_open = !is_chat_ || send({{"role", "assistant"}, {"content", ""}}, false);
    for (auto last_sent = now(); is_open && choice.finish_reason().empty();) {
      const auto text = choice.next(hang_up_check);
      const bool is_quiet = text.empty() && now() < last_sent + keep_alive;
      is_open =
          text.empty() ? write(is_quiet ? "" : ": waiting\n\n") : send({{"content", text}}, false);
      if (!is_quiet) last_sent = now();
    }
    return is_open && send(ordered_json::object(), true);
  }

  ordered_json entry(std::size_t index, const char* field, const ordered_json& message,
                     bool is_last) const {
    return {{"index", index},
            {is_chat_ ? field : "text",
             is_chat_ ? message : ordered_json(message.value("content", ""))},
            {"logprobs", nullptr},
            {"finish_reason",
             is_last ? ordered_json(choices_[index].finish_reason()) : ordered_json()}};
  }

  std::string event(ordered_json entries, ordered_json counts) const {
    auto chunk = head_;
    chunk["choices"] = std::move(entries);
    if (streams_usage_) chunk["usage"] = std::move(counts);
    return "data: " + wire_text(chunk) + "\n\n";
  }

  ordered_json usage() const {
    std::size_t prompt = 0;
    std::size_t cached = 0;
    std::size_t generated = 0;
    for (std::size_t index = 0; index < choices_.size(); ++index) {
      generated += choices_[index].tokens().size();
      if (index % copies_ > 0) continue;
      prompt += choices_[index].prompt().size();
      cached += choices_[index].cached_tokens();
    }
    return {{"prompt_tokens", prompt},
            {"completion_tokens", generated},
            {"total_tokens", prompt + generated},
            {"prompt_tokens_details", {{"cached_tokens", cached}}}};
  }

  bool is_chat_;
  std::size_t copies_;
  bool streams_usage_;
  ordered_json head_;
  std::deque<completion> choices_;
};

http_reply complete(http_request& call, const served_model& model, bool is_chat,
                    const std::function<std::shared_ptr<queue_slot>()>& take_slot) try {
  const auto body = call.read_body();
  const auto slot = take_slot();
  const auto request = read_openai_request(body, model, is_chat);
  const auto answer = std::make_shared<openai_answer>(model, request, is_chat);
  if (!request.streams) return {answer->whole(call)};
  return {.content_type = "text/event-stream",
          .headers = {{"Cache-Control", "no-cache"}},
          .stream = [answer, slot](const http_writer& write) { answer->stream(write); }};
} catch (const prompt_too_long& error) {
  throw openai_error(400, error.what(), is_chat ? "messages" : "prompt", "context_length_exceeded");
}

}  // namespace

bool is_openai_path(const std::string& path) { return path == "/v1" || path.starts_with("/v1/"); }

std::optional<std::string> openai_error_body(const std::string& path, int status,
                                             const std::string& message) {
  return is_openai_path(path) ? std::optional(error_text(status, message)) : std::nullopt;
}

http_reply answer_openai(http_request& call, const served_model& model,
                         const std::function<std::shared_ptr<queue_slot>()>& take_slot) try {
  const auto path = call.path();
  const bool is_chat = path == "/v1/chat/completions";
  const bool completes = is_chat || path == "/v1/completions";
  const bool names_model = path.starts_with(std::string(openai_models_path) + '/');
  if (!completes && !names_model && path != openai_models_path)
    throw http_error(
        404, fmt::format(
                 "there is nothing at {}; see /v1/chat/completions, /v1/completions and /v1/models",
                 path));
  if (const auto* method = completes ? "POST" : "GET"; call.method() != method)
    return {.body = error_text(405, fmt::format("{} takes {}", path, method)),
            .status = 405,
            .headers = {{"Allow", method}}};
  if (completes) return complete(call, model, is_chat, take_slot);
  if (!names_model)
    return {wire_text({{"object", "list"}, {"data", ordered_json::array({model_entry(model)})}})};
  require_model(model, path.substr(openai_models_path.size() + 1));
  return {wire_text(model_entry(model))};
} catch (const openai_error& error) {
  return {.body = error_text(error.status, error.what(), error.param, error.code),
          .status = error.status};
}

}  // namespace covey
