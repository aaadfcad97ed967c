#include "actors/net/tls_session.hpp"

#include <openssl/ssl.h>

#include <algorithm>
#include <array>

#include "actors/net/openssl.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;

}  // namespace

tls_session::tls_session(const credentials& own, bool dials, byte_sink wire)
    : ssl_(SSL_new(own.context()), SSL_free), wire_(std::move(wire)) {
  owned_bio in(BIO_new(BIO_s_mem()));
  owned_bio out(BIO_new(BIO_s_mem()));
  require_openssl(ssl_ && in && out);
  SSL_set_bio(ssl_.get(), in.release(), out.release());
  if (dials) {
    ERR_clear_error();
    check_result(SSL_connect(ssl_.get()));
  } else {
    SSL_set_accept_state(ssl_.get());
  }
}

void tls_session::receive(std::span<const std::byte> bytes,
                          const std::function<void()>& on_established,
                          const byte_sink& on_content) {
  ERR_clear_error();
  const auto size = static_cast<int>(bytes.size());
  require_openssl(BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), size) == size);
  if (!established_) {
    if (const int result = SSL_do_handshake(ssl_.get()); result != 1) return check_result(result);
    established_ = true;
    drain();
    on_established();
  }
  std::array<std::byte, record_bytes> content;
  int count = 0;
  while ((count = SSL_read(ssl_.get(), content.data(), content.size())) > 0) {
    on_content(std::span(content).first(count));
  }
  check_result(count);
}

void tls_session::send(std::span<const std::byte> head, std::span<const std::byte> body) {
  const auto write = [&](std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    require_openssl(SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0);
    drain();
  };
  std::array<std::byte, record_bytes> first;
  const auto beside = body.first(std::min(body.size(), first.size() - head.size()));
  std::ranges::copy(beside, std::ranges::copy(head, first.begin()).out);
  write(std::span(first).first(head.size() + beside.size()));
  write(body.subspan(beside.size()));
}

std::string tls_session::peer_name() const {
  return common_name(SSL_get0_peer_certificate(ssl_.get()));
}

void tls_session::check_result(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  drain();
  if (error == SSL_ERROR_WANT_READ) return;
  const auto reason = error == SSL_ERROR_ZERO_RETURN ? "it ended TLS" : explain_failure();
  ERR_clear_error();
  throw protocol_error("{}", reason);
}

std::string tls_session::explain_failure() const {
  if (const auto verification = SSL_get_verify_result(ssl_.get()); verification != X509_V_OK) {
    return "its certificate " + describe_flaw(verification);
  }
  switch (ERR_GET_REASON(ERR_peek_error())) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      return "it has no certificate";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      return "it trusts another authority";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
      return "it says that this end's certificate has expired";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
      return "it says that this end's certificate has been revoked";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
      return "it says that this end's certificate is not valid; check both clocks";
    case SSL_R_UNSUPPORTED_PROTOCOL:
      return "it does not speak TLS 1.3";
    default:
      return "TLS failed: " + take_openssl_error();
  }
}

void tls_session::drain() {
  std::array<std::byte, record_bytes> bytes;
  for (int count = 0;
       (count = BIO_read(SSL_get_wbio(ssl_.get()), bytes.data(), bytes.size())) > 0;) {
    wire_(std::span(bytes).first(count));
  }
}

}  // namespace covey
