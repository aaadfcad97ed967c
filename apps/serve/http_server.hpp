#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "actors/net/endpoint.hpp"

namespace covey {

/// Where commands look for the token, so that it is in no job file and on no command line.
inline constexpr auto token_variable = "COVEY_TOKEN";

struct http_settings {
  endpoint address;
  std::size_t max_body_bytes = std::size_t{1} << 20;    ///< After inflating.
  std::size_t max_held_bytes = std::size_t{512} << 20;  ///< By all requests together.
  std::string token;                    ///< Sent as a bearer token. Optional on loopback.
  std::vector<std::string> open_paths;  ///< These need no token.
  std::filesystem::path certificate;    ///< With `key`, PEM files that turn on HTTPS.
  std::filesystem::path key;
  /// If set, it may give an error another body than `error_reply`'s.
  std::function<std::optional<std::string>(const std::string& path, int status,
                                           const std::string& message)>
      error_body;
};

class http_request {
public:
  virtual ~http_request() = default;

  /// HEAD arrives as GET.
  virtual std::string method() const = 0;
  virtual std::string path() const = 0;
  virtual std::optional<std::string> header(const std::string& name) const = 0;

  /// Call it once at most. If it is never called, the body takes no memory.
  /// Throws `http_error`.
  virtual std::string read_body() = 0;

  /// Counts memory against the server's budget until the reply is sent, as is done for the body.
  /// Throws `http_error` if the other requests leave no room.
  virtual void hold(std::size_t bytes) = 0;

  /// The caller has closed the connection, so no reply will reach it.
  virtual bool hung_up() = 0;
};

/// Sends one piece of a streamed body at once. Returns false, from then on, if the caller has hung
/// up or has stopped reading. An empty piece sends nothing, and only asks that.
using http_writer = std::function<bool(std::string_view piece)>;

struct http_reply {
  std::string body;
  std::string content_type = "application/json";
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;

  /// If set, it produces the body in place of `body`, on the connection's thread, after the headers
  /// have been sent. If it throws, the connection is closed without the last chunk.
  std::function<void(const http_writer&)> stream;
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
  /// An `http_error` that it throws is answered with its status, an `input_error` with 400, and any
  /// other exception with 500.
  using handler = std::function<http_reply(http_request&)>;

  /// Throws `input_error` if it cannot listen, lacks a token, or cannot use the certificate and
  /// key.
  http_server(http_settings settings, handler answer);

  /// Lets requests under way finish, streamed replies too, but waits only seconds for a caller.
  ~http_server();

  /// With the port that the system chose, if the settings had port 0.
  endpoint address() const;

private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace covey
