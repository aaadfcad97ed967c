#pragma once

#include <openssl/err.h>
#include <openssl/x509.h>

#include <filesystem>
#include <memory>
#include <string>

// What the files that call OpenSSL share.

namespace covey {

template <auto Free>
struct freed_by {
  void operator()(auto* object) const { Free(object); }
};

using owned_bio = std::unique_ptr<BIO, freed_by<BIO_free>>;
using owned_certificate = std::unique_ptr<X509, freed_by<X509_free>>;
using owned_key = std::unique_ptr<EVP_PKEY, freed_by<EVP_PKEY_free>>;

/// The first cause of this thread's latest failure. Empties its queue of errors.
std::string take_openssl_error();

/// For calls that fail only for lack of memory, or in a broken installation.
void require_openssl(bool succeeded);

// Both read PEM, and throw `input_error`.
owned_certificate read_certificate(const std::filesystem::path& file);
owned_key read_key(const std::filesystem::path& file);

/// Empty if it has none.
std::string common_name(const X509* certificate);
/// In hex.
std::string serial_of(const X509* certificate);

}  // namespace covey
