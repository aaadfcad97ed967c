#include "actors/net/credentials.hpp"

#include <openssl/ssl.h>

#include <fstream>
#include <limits>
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

/// The list is read each time, so that a running job knows of a new entry.
int verify_chain(X509_STORE_CTX* check, void* revoked) {
  if (X509_verify_cert(check) != 1) return 0;
  const auto serial = serial_of(X509_STORE_CTX_get0_cert(check));
  std::ifstream list(*static_cast<const fs::path*>(revoked));
  for (std::string listed; list >> listed;
       list.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    if (listed != serial) continue;
    X509_STORE_CTX_set_error(check, X509_V_ERR_CERT_REVOKED);
    return 0;
  }
  return 1;
}

std::optional<std::string> flaw_of(X509* certificate, SSL_CTX* context, fs::path* revoked) {
  const std::unique_ptr<X509_STORE_CTX, freed_by<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
  require_openssl(check && X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context),
                                               certificate, nullptr));
  if (verify_chain(check.get(), revoked) == 1) return std::nullopt;
  ERR_clear_error();
  return describe_flaw(X509_STORE_CTX_get_error(check.get()));
}

using owned_digest = std::unique_ptr<EVP_MD_CTX, freed_by<EVP_MD_CTX_free>>;

}  // namespace

credentials::credentials(const fs::path& folder, std::string_view name)
    : folder_(locate(folder, name)),
      revoked_(std::make_shared<fs::path>(folder_ / revoked_file)),
      context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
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
  SSL_CTX_set_cert_verify_callback(context, verify_chain, revoked_.get());
  // The authority must sign directly. It need not be a root, and whoever signed it is not trusted.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify_depth(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  // No session is resumed, so every connection has its certificates checked.
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
}

std::optional<std::string> credentials::flaw() const {
  return flaw_of(SSL_CTX_get0_certificate(context()), context(), revoked_.get());
}

std::vector<std::uint8_t> credentials::certificate() const {
  const auto* own = SSL_CTX_get0_certificate(context());
  std::vector<std::uint8_t> bytes(std::max(i2d_X509(own, nullptr), 0));
  auto* out = bytes.data();
  require_openssl(i2d_X509(own, &out) > 0);
  return bytes;
}

std::vector<std::uint8_t> credentials::sign(std::span<const std::uint8_t> text) const {
  auto* key = SSL_CTX_get0_privatekey(context());
  const owned_digest digest(EVP_MD_CTX_new());
  std::vector<std::uint8_t> signature(EVP_PKEY_get_size(key));
  auto size = signature.size();
  require_openssl(digest && EVP_DigestSignInit(digest.get(), nullptr, nullptr, nullptr, key) == 1 &&
                  EVP_DigestSign(digest.get(), signature.data(), &size, text.data(), text.size()) ==
                      1);
  signature.resize(size);
  return signature;
}

std::string credentials::signer_of(std::span<const std::uint8_t> text,
                                   std::span<const std::uint8_t> certificate,
                                   std::span<const std::uint8_t> signature) const {
  const auto* in = certificate.data();
  const owned_certificate signer(d2i_X509(nullptr, &in, std::ssize(certificate)));
  if (!signer) throw protocol_error("a worker's key comes without a certificate");
  auto name = common_name(signer.get());
  if (const auto flaw = flaw_of(signer.get(), context(), revoked_.get()))
    throw protocol_error("the certificate of \"{}\" {}", name, *flaw);
  const owned_digest digest(EVP_MD_CTX_new());
  if (!digest ||
      EVP_DigestVerifyInit(digest.get(), nullptr, nullptr, nullptr,
                           X509_get0_pubkey(signer.get())) != 1 ||
      EVP_DigestVerify(digest.get(), signature.data(), signature.size(), text.data(),
                       text.size()) != 1) {
    ERR_clear_error();
    throw protocol_error("a key is said to be that of \"{}\", which has not signed it", name);
  }
  return name;
}

std::string describe_flaw(long verification) {
  switch (verification) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "has expired";
    case X509_V_ERR_CERT_REVOKED:
      return "has been revoked";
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
