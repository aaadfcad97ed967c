#include "core/maths/sha256.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <stdexcept>

namespace covey {
namespace {

void check(int status) {
  if (status != 1) throw std::runtime_error("OpenSSL could not compute a SHA-256 digest");
}

}  // namespace

std::string sha256_hex(std::span<const std::byte> bytes) {
  sha256_stream hash;
  hash.add(bytes);
  return hash.hex();
}

sha256_stream::sha256_stream() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check(state_ ? EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr) : 0);
}

void sha256_stream::add(std::span<const std::byte> bytes) {
  check(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()));
}

std::string sha256_stream::hex() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  check(EVP_DigestFinal_ex(state_.get(), digest.data(), nullptr));
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace covey
