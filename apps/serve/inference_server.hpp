#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include "actors/net/endpoint.hpp"
#include "apps/serve/served_model.hpp"

namespace covey {

struct server_settings {
  endpoint address;
  std::size_t queue = 64;  ///< Requests that may be under way. One more is refused at once.
  std::size_t max_body_bytes = std::size_t{64} << 20;  ///< After inflating.
  std::string token;  ///< If not empty, the bearer token that all but the health routes ask for.
  std::filesystem::path certificate;  ///< With `key`, PEM files that turn on HTTPS.
  std::filesystem::path key;
};

/// Answers the Open Inference Protocol over HTTP, on threads of its own, for as long as it lives.
class inference_server {
public:
  /// Throws `input_error` if it cannot listen, or cannot use the certificate and key.
  inference_server(const server_settings& settings, served_model model);

  /// Lets requests under way finish, so the model must answer or throw until it returns.
  ~inference_server();

  /// With the port that the system chose, if the settings had port 0.
  endpoint address() const;

private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace covey
