#pragma once

#include <httplib.h>

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "apps/serve/http_server.hpp"

namespace covey {

/// The library's server, with a thread for each connection, and bounds on what callers can cost
/// before they have shown the token.
class http_listener final : public httplib::Server {
public:
  /// The oldest makes way, so idle connections cannot lock a caller out.
  static constexpr std::size_t max_strangers = 512;

  using judge = std::function<bool(const httplib::Request&)>;

  /// A connection is a stranger until `trusts` passes one of its requests. Throws `input_error`.
  http_listener(const http_settings& settings, judge trusts);

  /// Returns the port. Throws `input_error`.
  std::uint16_t bind(const endpoint& address);

private:
  bool process_and_close_socket(socket_t socket) override;
  void converse(int socket);
  void add_stranger(int socket);
  void remove_stranger(int socket);

  std::shared_ptr<SSL_CTX> tls_;
  judge trusts_;
  std::mutex mutex_;
  std::list<int> strangers_;
};

}  // namespace covey
