#include "apps/serve/inference_server.hpp"

#include <fmt/format.h>
#include <utility>
#include "apps/serve/openai_routes.hpp"
#include "apps/serve/queue_slot.hpp"

namespace covey {
namespace {

constexpr auto live_path = "/v2/health/live";
constexpr auto ready_path = "/v2/health/ready";
constexpr std::string_view models_path = "/v2/models/";

/// Removes `steps` from the front of the path, if they are whole segments of it.
bool consume(std::string_view& path, std::string_view steps) {
  if (!path.starts_with(steps) || (path.size() > steps.size() && path[steps.size()] != '/'))
    return false;
  path.remove_prefix(steps.size());
  return true;
}

template <class Answer>
http_reply require_method(const std::string& method, const http_request& request,
                          const Answer& answer) {
  if (request.method() == method) return answer();
  auto refusal = error_reply(405, fmt::format("{} takes {}", request.path(), method));
  refusal.headers.emplace_back("Allow", method);
  return refusal;
}

http_settings settings_for(http_settings settings, const served_model& model) {
  if (model.language) settings.error_body = openai_error_body;
  const auto base = std::string(models_path) + model.name;
  settings.open_paths = {live_path, ready_path, base + "/ready", base + "/versions/1/ready"};
  return settings;
}

}  // namespace

inference_server::inference_server(const server_settings& settings, served_model model)
    : model_(std::move(model)),
      queue_(settings.queue),
      http_(settings_for(settings.http, model_),
            [this](auto& request) { return answer(request); }) {}

void inference_server::require_ready() const {
  if (!model_.ready())
    throw http_error(
        503, "the model is not ready: the server waits for its nodes, or they are loading it");
}

/// The slot is taken once the body is in, so that slow callers do not fill the queue.
http_reply inference_server::infer(http_request& call) {
  require_ready();
  auto body = call.read_body();
  const queue_slot held(under_way_, queue_);
  auto request = read_inference_request(call, std::exchange(body, {}), model_);
  std::vector<tensor_value> results;
  try {
    results = model_.infer(std::move(request.inputs));
  } catch (const std::exception& error) {
    if (model_.ready()) throw;
    throw http_error(503, error.what());
  }
  return inference_reply(request, model_, results);
}

http_reply inference_server::answer(http_request& request) {
  const auto readiness = [&] {
    require_ready();
    return http_reply{R"({"ready":true})"};
  };
  const auto path = request.path();
  if (model_.language && is_openai_path(path)) {
    return answer_openai(request, model_, [this] {
      require_ready();
      return std::make_shared<queue_slot>(under_way_, queue_);
    });
  }
  if (path == "/v2" || path == "/v2/") return require_method("GET", request, server_metadata);
  if (path == live_path)
    return require_method("GET", request, [] { return http_reply{R"({"live":true})"}; });
  if (path == ready_path) return require_method("GET", request, readiness);
  if (path.starts_with(models_path)) {
    auto rest = std::string_view(path).substr(models_path.size());
    if (!consume(rest, model_.name)) {
      return error_reply(404, fmt::format(R"(there is no model "{}"; this server has "{}")",
                                          rest.substr(0, rest.find('/')), model_.name));
    }
    if (!consume(rest, "/versions/1") && rest.starts_with("/versions/"))
      return error_reply(404, fmt::format("model \"{}\" has only version 1", model_.name));
    if (rest.empty()) return require_method("GET", request, [&] { return model_metadata(model_); });
    if (rest == "/config")
      return require_method("GET", request, [&] { return model_config(model_); });
    if (rest == "/ready") return require_method("GET", request, readiness);
    if (rest == "/infer") return require_method("POST", request, [&] { return infer(request); });
  }
  return error_reply(
      404, fmt::format("there is nothing at {}; see {}{}", path, models_path, model_.name));
}

}  // namespace covey
