#pragma once

#include <httplib.h>

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "core/units.hpp"

namespace covey {

/// One caller's connection, in place of the library's own, which reads a request's line and headers
/// into memory however long they are and however slowly they come.
class http_stream final : public httplib::Stream {
public:
  static constexpr std::size_t max_head_bytes = 32 << 10;

  /// Short, because stopping waits this long for a connection that is open and idle.
  static constexpr seconds idle_limit{3};

  /// For a whole head with any handshake, and for each stall after it.
  static constexpr seconds stall_limit{10};

  /// `tls` is null for plain text. The socket stays the caller's to close.
  http_stream(int socket, SSL_CTX* tls);
  http_stream(const http_stream&) = delete;
  http_stream& operator=(const http_stream&) = delete;
  ~http_stream() override;

  /// False if none comes. From then until `end_head`, reads fail beyond a head's limits.
  bool await_request();
  void end_head() { head_.reset(); }
  bool in_head() const { return head_.has_value(); }

  ssize_t read(char* to, std::size_t size) override;
  ssize_t write(const char* from, std::size_t size) override;

  // Reads and writes wait by themselves, and nobody asks for addresses.
  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

  /// Withheld, since the library refuses descriptors that `select` could not take.
  socket_t socket() const override { return INVALID_SOCKET; }

private:
  struct allowance {
    std::size_t bytes;
    instant deadline;
  };

  bool wait_for(short event, instant deadline) const;

  /// After a call that would have `event` next and gave `result`: waits until it is worth
  /// repeating.
  bool may_repeat(ssize_t result, short event, instant deadline) const;

  int socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  std::array<char, 16 << 10> buffer_;
  std::span<char> unread_;
  std::optional<allowance> head_;
};

}  // namespace covey
