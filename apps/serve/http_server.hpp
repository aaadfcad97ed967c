#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "actors/net/endpoint.hpp"

namespace covey {

/// Where commands look for the token, so that it is in no job file and on no command line.
inline constexpr auto token_variable = "COVEY_TOKEN";

struct http_settings {
  endpoint address;
  std::size_t max_body_bytes = std::size_t{1} << 20;  ///< After inflating.
  std::string token;                    ///< Sent as a bearer token. Optional on loopback.
  std::vector<std::string> open_paths;  ///< These need no token.
  std::filesystem::path certificate;    ///< With `key`, PEM files that turn on HTTPS.
  std::filesystem::path key;
};

class http_request {
public:
  virtual ~http_request() = default;

  /// HEAD arrives as GET.
  virtual std::string method() const = 0;
  virtual std::string path() const = 0;
  virtual std::optional<std::string> header(const std::string& name) const = 0;

  /// Call it once at most. A request that is answered without it takes no memory for its body.
  /// Throws `http_error`.
  virtual std::string read_body() = 0;
};

struct http_reply {
  std::string body;
  std::string content_type = "application/json";
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;
};

/// `{"error": message}`.
http_reply error_reply(int status, const std::string& message);

struct http_error : std::runtime_error {
  http_error(int code, const std::string& message) : std::runtime_error(message), status(code) {}
  int status;
};

/// Listens for as long as it lives. Each connection has a thread, so no request waits for another.
class http_server {
public:
  /// An `http_error` from it is answered with its status, an `input_error` with 400, and any other
  /// exception with 500.
  using handler = std::function<http_reply(http_request&)>;

  /// Throws `input_error` if it cannot listen, lacks a token, or cannot use the certificate and
  /// key.
  http_server(http_settings settings, handler answer);

  /// Lets requests under way finish.
  ~http_server();

  /// With the real port, where 0 was asked for.
  endpoint address() const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace covey
