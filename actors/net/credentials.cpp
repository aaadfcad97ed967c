#include "actors/net/credentials.hpp"

#include <openssl/ssl.h>

#include "actors/net/openssl.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

/// AES-128 is the fastest where the CPU has instructions for it, and ChaCha20 elsewhere.
constexpr auto ciphers =
    "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_256_GCM_SHA384";

fs::path locate(const fs::path& folder, std::string_view name) {
  std::error_code error;
  for (const auto& place : {folder, folder / name}) {
    if (fs::exists(place / certificate_file, error)) return fs::canonical(place);
    if (error) throw input_error("{}: {}", place.string(), error.message());
  }
  throw input_error("there is no {} in {}{}; covey certs makes a folder with one for each node",
                    certificate_file, folder.string(),
                    name.empty() ? "" : " or in " + (folder / name).string());
}

}  // namespace

credentials::credentials(const fs::path& folder, std::string_view name)
    : folder_(locate(folder, name)), context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  const auto authority = read_certificate(folder_ / authority_file);
  const auto certificate = read_certificate(folder_ / certificate_file);
  const auto key = read_key(folder_ / key_file);
  name_ = common_name(certificate.get());
  if (name_.empty()) {
    throw input_error("{} has no common name", (folder_ / certificate_file).string());
  }

  auto* context = context_.get();
  require_openssl(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
                  SSL_CTX_set_ciphersuites(context, ciphers) &&
                  X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()));
  if (SSL_CTX_use_cert_and_key(context, certificate.get(), key.get(), nullptr, 1) != 1) {
    throw input_error("{}: {} and {} cannot be used together: {}", folder_.string(),
                      certificate_file, key_file, take_openssl_error());
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // The authority must sign directly. It need not be a root, and whoever signed it is not trusted.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify_depth(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  // No session is resumed, so every connection has its certificates checked.
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
}

std::optional<std::string> credentials::flaw() const {
  const std::unique_ptr<X509_STORE_CTX, freed_by<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
  require_openssl(check && X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context()),
                                               SSL_CTX_get0_certificate(context()), nullptr));
  if (X509_verify_cert(check.get()) == 1) return std::nullopt;
  ERR_clear_error();
  return describe_flaw(X509_STORE_CTX_get_error(check.get()));
}

std::string describe_flaw(long verification) {
  switch (verification) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "has expired";
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "is not valid yet, by this machine's clock";
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
      return "is from another authority";
    default:
      return fmt::format("is not valid: {}", X509_verify_cert_error_string(verification));
  }
}

}  // namespace covey
