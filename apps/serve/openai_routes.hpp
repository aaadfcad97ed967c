#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "apps/serve/inference_protocol.hpp"
#include "apps/serve/queue_slot.hpp"

// OpenAI's routes for text: /v1/models, /v1/completions and /v1/chat/completions.
namespace covey {

bool is_openai_path(const std::string& path);

/// For `http_settings::error_body`. Unset for any other path.
std::optional<std::string> openai_error_body(const std::string& path, int status,
                                             const std::string& message);

/// `take_slot` throws `http_error` if the server has no room. Errors are thrown as for
/// `http_server`.
http_reply answer_openai(http_request& call, const served_model& model,
                         const std::function<std::shared_ptr<queue_slot>()>& take_slot);

}  // namespace covey
