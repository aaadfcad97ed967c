#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "actors/net/credentials.hpp"

struct ssl_st;

namespace covey {

/// The bytes are valid only during the call.
using byte_sink = std::function<void(std::span<const std::byte>)>;

/// One end of a TLS connection. It touches no socket: what is to be sent goes to `wire`.
class tls_session {
public:
  /// The end that `dials` sends its first bytes at once.
  tls_session(const credentials& own, bool dials, byte_sink wire);

  /// Takes bytes from the peer, and calls `on_established` once, before any content. Throws
  /// `protocol_error` with the reason, after giving `wire` the alert that tells the peer.
  void receive(std::span<const std::byte> bytes, const std::function<void()>& on_established,
               const byte_sink& on_content);

  /// Only once established. The two parts share their records.
  void send(std::span<const std::byte> head, std::span<const std::byte> body);

  /// The common name in the peer's certificate. Only once established.
  std::string peer_name() const;

private:
  /// Returns if the call that gave `result` only needs more bytes.
  void check_result(int result);
  std::string explain_failure() const;
  void drain();

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  byte_sink wire_;
  bool established_ = false;
};

}  // namespace covey
