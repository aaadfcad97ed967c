#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "actors/net/link_policy.hpp"
#include "actors/net/tls_session.hpp"

// A connection begins with the TLS handshake, if there is one. Then each end sends one line:
//
//   covey VERSION protocol OLDEST timeout MILLISECONDS newest NEWEST
//
// Its first four words are the same in all versions, so that any two can tell why they disagree.
// covey 0.1.0 ends its line after the timeout, and ignores what follows there.

namespace covey {

enum class link_end : std::uint8_t { accepts, dials, dials_coordinator };

/// Opens a connection, and then carries its bytes, encrypted if the policy says so. It touches no
/// socket: what is to be sent goes to `wire`.
class channel {
public:
  channel(const link_policy& policy, link_end end, byte_sink wire);

  /// Takes bytes from the peer, and calls `on_open` once, before any content. Throws
  /// `protocol_error` with the reason, after giving `wire` what the peer needs to know it too.
  void receive(std::span<const std::byte> bytes, const std::function<void()>& on_open,
               const byte_sink& on_content);

  /// Only once open. `head` is a few bytes.
  void send(std::span<const std::byte> head, std::span<const std::byte> body);

  bool is_open() const { return protocol_ != 0; }

  /// Once open, the newest version that both ends speak.
  std::uint32_t protocol() const { return protocol_; }

  /// Once open, the accepting end's.
  seconds timeout() const { return timeout_; }

  /// Unset without TLS.
  const std::optional<std::string>& certified_name() const { return certified_name_; }

private:
  void check_first_byte(std::byte first);
  void check_certificate(std::string name);
  void send_line();
  /// Returns what follows the line.
  std::span<const std::byte> collect_line(std::span<const std::byte> bytes);
  void check_line();

  std::shared_ptr<const credentials> credentials_;
  link_end end_;
  seconds timeout_;
  byte_sink wire_;
  std::optional<tls_session> tls_;
  std::optional<std::string> certified_name_;
  std::string line_;
  bool received_any_ = false;
  std::uint32_t protocol_ = 0;
};

}  // namespace covey
