#pragma once

#include <atomic>
#include <cstddef>

#include "apps/serve/inference_protocol.hpp"

namespace covey {

/// The token is asked for on all but the health routes.
struct server_settings {
  http_settings http{.max_body_bytes = std::size_t{64} << 20};
  std::size_t queue = 64;  ///< Requests that may be under way. One more is refused at once.
};

/// Answers the Open Inference Protocol over HTTP, on threads of its own, for as long as it lives.
/// The destructor lets requests under way finish, so the model must answer or throw until then.
class inference_server {
public:
  /// Throws `input_error` if it cannot listen, or cannot use the certificate and key.
  inference_server(const server_settings& settings, served_model model);

  /// With the port that the system chose, if the settings had port 0.
  endpoint address() const { return http_.address(); }

private:
  void require_ready() const;
  http_reply infer(http_request& call);
  http_reply answer(http_request& request);

  served_model model_;
  std::size_t queue_;
  std::atomic<std::size_t> under_way_ = 0;
  http_server http_;  ///< Last, since its threads use the members above.
};

}  // namespace covey
