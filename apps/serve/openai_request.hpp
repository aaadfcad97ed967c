#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/serve/inference_protocol.hpp"
#include "core/generate/completion.hpp"

namespace covey {

/// With the two fields by which OpenAI's clients tell errors apart. Either may be null.
struct openai_error : http_error {
  openai_error(int status, const std::string& message, const char* parameter,
               const char* kind = nullptr)
      : http_error(status, message), param(parameter), code(kind) {}

  const char* param;
  const char* code;
};

struct openai_request {
  std::vector<sequence_request> choices;  ///< `copies` of each prompt.
  std::size_t copies = 1;
  std::vector<std::string> stops;
  bool streams = false;
  bool streams_usage = false;
};

/// Throws `openai_error` unless the served model goes by that name.
void require_model(const served_model& model, const std::string& name);

/// Reads the body of a completion, or of a chat completion. Throws `openai_error` or `input_error`.
openai_request read_openai_request(std::string_view body, const served_model& model, bool is_chat);

}  // namespace covey
