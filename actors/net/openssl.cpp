#include "actors/net/openssl.hpp"

#include <openssl/pem.h>

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <span>
#include "core/error.hpp"

namespace covey {
namespace {

/// Without this, OpenSSL asks at the terminal.
int no_passphrase(char*, int, int, void*) { return -1; }

template <class Owned, class Read>
Owned read_pem(const std::filesystem::path& file, std::string_view wanted, Read read) {
  const owned_bio source(BIO_new_file(file.c_str(), "r"));
  const int reason = errno;
  Owned found(source ? read(source.get(), nullptr, no_passphrase, nullptr) : nullptr);
  ERR_clear_error();
  if (!source) throw input_error("{}: {}", file.string(), std::generic_category().message(reason));
  if (!found) throw input_error("{}: this is not {} in PEM format", file.string(), wanted);
  return found;
}

}  // namespace

std::string take_openssl_error() {
  const auto* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

void require_openssl(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL failed: " + take_openssl_error());
}

owned_certificate read_certificate(const std::filesystem::path& file) {
  return read_pem<owned_certificate>(file, "a certificate", PEM_read_bio_X509);
}

owned_key read_key(const std::filesystem::path& file) {
  return read_pem<owned_key>(file, "an unencrypted private key", PEM_read_bio_PrivateKey);
}

std::string serial_of(const X509* certificate) {
  const auto* serial = X509_get0_serialNumber(certificate);
  return fmt::format(
      "{:02x}",
      fmt::join(std::span(ASN1_STRING_get0_data(serial), ASN1_STRING_length(serial)), ""));
}

std::string common_name(const X509* certificate) {
  const auto* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return {};
  unsigned char* text = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  if (size < 0) return {};
  std::string name(text, text + size);
  OPENSSL_free(text);
  return name;
}

}  // namespace covey
