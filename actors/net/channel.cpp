#include "actors/net/channel.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "core/error.hpp"
#include "messages/cluster.hpp"

namespace covey {
namespace {

using namespace std::string_view_literals;

constexpr auto first_word = "covey "sv;
constexpr std::size_t max_line_bytes = 256;

// The first byte of a TLS record says its type.
constexpr std::byte tls_alert{21};
constexpr std::byte tls_handshake{22};
constexpr auto unexpected_message_alert = "\x15\x03\x03\x00\x02\x02\x0a"sv;

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

std::string protocols(std::uint64_t oldest, std::uint64_t newest) {
  return oldest == newest ? fmt::format("protocol {}", oldest)
                          : fmt::format("protocol {} to {}", oldest, newest);
}

[[noreturn]] void refuse_other_protocol() {
  throw protocol_error("it does not speak covey's protocol");
}

}  // namespace

channel::channel(const link_policy& policy, link_end end, byte_sink wire)
    : credentials_(policy.tls), end_(end), timeout_(policy.timeout), wire_(std::move(wire)) {
  if (end_ == link_end::accepts) return;
  if (credentials_) {
    tls_.emplace(*credentials_, true, wire_);
  } else {
    send_line();
  }
}

void channel::receive(std::span<const std::byte> bytes, const std::function<void()>& on_open,
                      const byte_sink& on_content) {
  if (bytes.empty()) return;
  if (!std::exchange(received_any_, true)) check_first_byte(bytes.front());
  const auto on_plain = [&](std::span<const std::byte> plain) {
    if (!is_open()) {
      plain = collect_line(plain);
      if (!is_open()) return;
      on_open();
    }
    on_content(plain);
  };
  if (!tls_) return on_plain(bytes);
  auto& tls = *tls_;
  tls.receive(
      bytes,
      [&] {
        check_certificate(tls.peer_name());
        send_line();
      },
      on_plain);
}

void channel::send(std::span<const std::byte> head, std::span<const std::byte> body) {
  if (tls_) return tls_->send(head, body);
  wire_(head);
  if (!body.empty()) wire_(body);
}

/// The first byte shows whether the peer uses TLS. On a mismatch this end still answers, so that
/// the peer can tell too.
void channel::check_first_byte(std::byte first) {
  const bool accepts = end_ == link_end::accepts;
  const bool peer_uses_tls = first == tls_handshake || first == tls_alert;
  if (!credentials_) {
    if (accepts) send_line();
    if (!peer_uses_tls) return;
    throw protocol_error("{}", accepts
                                   ? "it uses TLS, and the job has no cluster.tls"
                                   : "it requires TLS; give this node a certificate with --tls");
  }
  if (!peer_uses_tls) {
    if (accepts) wire_(bytes_of(unexpected_message_alert));
    throw protocol_error("it speaks plain text, and this end requires TLS");
  }
  if (accepts) tls_.emplace(*credentials_, false, wire_);
}

void channel::check_certificate(std::string name) {
  if (name.empty()) throw protocol_error("its certificate has no common name");
  if (end_ == link_end::dials_coordinator && name != coordinator_name) {
    throw protocol_error(R"(its certificate is that of node "{}", not the coordinator's)", name);
  }
  certified_name_ = std::move(name);
}

void channel::send_line() {
  send(bytes_of(fmt::format("{}{} protocol {} timeout {} newest {}\n", first_word, COVEY_VERSION,
                            oldest_protocol, std::lround(milliseconds(timeout_)), newest_protocol)),
       {});
}

std::span<const std::byte> channel::collect_line(std::span<const std::byte> bytes) {
  while (!is_open() && !bytes.empty()) {
    line_ += std::to_integer<char>(bytes.front());
    bytes = bytes.subspan(1);
    if (line_.size() > max_line_bytes || !line_.starts_with(first_word.substr(0, line_.size()))) {
      refuse_other_protocol();
    }
    if (line_.back() == '\n') check_line();
  }
  return bytes;
}

void channel::check_line() {
  std::istringstream words(line_.substr(first_word.size()));
  std::string version;
  std::string label;
  std::uint64_t oldest = 0;
  if (!(words >> version >> label >> oldest) || label != "protocol") refuse_other_protocol();
  std::uint32_t timeout = 0;
  const bool has_timeout = words >> label >> timeout && label == "timeout";
  std::uint64_t newest = 0;
  if (!(words >> label >> newest) || label != "newest") newest = oldest;
  const auto agreed = std::min<std::uint64_t>(newest, newest_protocol);
  if (agreed < std::max<std::uint64_t>(oldest, oldest_protocol)) {
    throw protocol_error("it is covey {} ({}), and this is covey {} ({})", version,
                         protocols(oldest, newest), COVEY_VERSION,
                         protocols(oldest_protocol, newest_protocol));
  }
  if (!has_timeout) refuse_other_protocol();
  if (end_ != link_end::accepts) {
    timeout_ =
        std::clamp<seconds>(std::chrono::milliseconds(timeout), shortest_timeout, longest_timeout);
  }
  protocol_ = static_cast<std::uint32_t>(agreed);
}

}  // namespace covey
