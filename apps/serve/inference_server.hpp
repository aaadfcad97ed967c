#pragma once

#include <cstddef>
#include <memory>

#include "actors/net/endpoint.hpp"
#include "apps/serve/served_model.hpp"

namespace covey {

struct server_settings {
  endpoint address;
  std::size_t queue = 64;  ///< Requests that may be under way. One more is refused at once.
  std::size_t max_body_bytes = std::size_t{64} << 20;
};

/// Answers the Open Inference Protocol over HTTP, on threads of its own, for as long as it lives.
class inference_server {
public:
  /// Throws `input_error` if it cannot listen.
  inference_server(const server_settings& settings, served_model model);
  ~inference_server();

  /// With the real port, where 0 was asked for.
  endpoint address() const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace covey
