#include "actors/net/authority.hpp"

#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

#include <fstream>
#include "actors/net/credentials.hpp"
#include "actors/net/openssl.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view home_name = "authority";
constexpr std::string_view authority_key_file = "authority.key";
constexpr std::chrono::days authority_lifetime{30 * 365};

/// Certificates are dated back, so that a node whose clock is slow accepts new ones.
constexpr int backdated_days = 2;

struct pem_file {
  std::string_view name;
  std::string text;
  mode_t mode;
};

std::uint64_t random_number() {
  std::uint64_t number = 0;
  require_openssl(RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof number) == 1);
  return number;
}

template <class Write>
std::string as_pem(Write write) {
  const owned_bio memory(BIO_new(BIO_s_mem()));
  require_openssl(memory && write(memory.get()) == 1);
  char* text = nullptr;
  const auto size = BIO_get_mem_data(memory.get(), &text);
  return {text, text + size};
}

pem_file public_file(std::string_view name, const owned_certificate& certificate) {
  return {name, as_pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); }), 0644};
}

pem_file secret_file(std::string_view name, const owned_key& key) {
  const auto write = [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  };
  return {name, as_pem(write), 0600};
}

bool store(const fs::path& folder, const pem_file& file) {
  const int out =
      open((folder / file.name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.mode);
  if (out < 0) return false;
  errno = ENOSPC;  // What a short write means.
  const bool whole =
      write(out, file.text.data(), file.text.size()) == std::ssize(file.text) && fsync(out) == 0;
  return close(out) == 0 && whole;
}

/// Only its owner can read the folder. The rename fails if a folder with files is already there.
void publish(const fs::path& folder, const std::vector<pem_file>& files) {
  auto draft = (folder.parent_path() / ".draft-XXXXXX").string();
  const bool begun = mkdtemp(draft.data()) != nullptr;
  if (begun && std::ranges::all_of(files, [&](auto& file) { return store(draft, file); }) &&
      rename(draft.c_str(), folder.c_str()) == 0) {
    return;
  }
  const auto reason = std::generic_category().message(errno);
  std::error_code ignored;
  if (begun) fs::remove_all(draft, ignored);
  throw input_error("cannot make {}: {}", folder.string(), reason);
}

bool path_exists(const fs::path& file) {
  std::error_code error;
  const bool found = fs::exists(file, error);
  if (error) throw input_error("{}: {}", file.string(), error.message());
  return found;
}

}  // namespace

struct authority::identity {
  owned_key key;
  owned_certificate certificate;

  /// Without an issuer, it is an authority and signs for itself.
  static identity make(const std::string& name, std::chrono::days lifetime,
                       const identity* issuer) {
    identity made{owned_key(EVP_EC_gen("P-256")), owned_certificate(X509_new())};
    const auto& signer = issuer != nullptr ? *issuer : made;
    auto* fresh = made.certificate.get();
    require_openssl(made.key && fresh != nullptr);
    const auto days = static_cast<int>(lifetime.count());
    require_openssl(X509_set_version(fresh, X509_VERSION_3) &&
                    X509_set_pubkey(fresh, made.key.get()) &&
                    ASN1_INTEGER_set_uint64(X509_get_serialNumber(fresh), random_number() | 1) &&
                    X509_time_adj_ex(X509_getm_notBefore(fresh), -backdated_days, 0, nullptr) &&
                    X509_time_adj_ex(X509_getm_notAfter(fresh), days, 0, nullptr) &&
                    X509_NAME_add_entry_by_NID(
                        X509_get_subject_name(fresh), NID_commonName, MBSTRING_UTF8,
                        reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) &&
                    X509_set_issuer_name(fresh, X509_get_subject_name(signer.certificate.get())));

    X509V3_CTX context{};
    X509V3_set_ctx(&context, signer.certificate.get(), fresh, nullptr, nullptr, 0);
    const auto extend = [&](int kind, const char* value) {
      const std::unique_ptr<X509_EXTENSION, freed_by<X509_EXTENSION_free>> extension(
          X509V3_EXT_conf_nid(nullptr, &context, kind, value));
      require_openssl(extension && X509_add_ext(fresh, extension.get(), -1));
    };
    extend(NID_subject_key_identifier, "hash");
    if (issuer == nullptr) {
      extend(NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
      extend(NID_key_usage, "critical,keyCertSign");
    } else {
      extend(NID_basic_constraints, "critical,CA:FALSE");
      extend(NID_key_usage, "critical,digitalSignature");
      extend(NID_ext_key_usage, "serverAuth,clientAuth");
      extend(NID_authority_key_identifier, "keyid");
    }
    require_openssl(X509_sign(fresh, signer.key.get(), EVP_sha256()) > 0);
    return made;
  }
};

void require_certifiable(const std::string& name) {
  const auto unfit = [](unsigned char c) { return c == '/' || c < ' ' || c == 0x7f; };
  const bool is_text =
      ASN1_mbstring_copy(nullptr, reinterpret_cast<const unsigned char*>(name.c_str()), -1,
                         MBSTRING_UTF8, B_ASN1_UTF8STRING) > 0;
  ERR_clear_error();
  if (name.empty() || name.size() > ub_common_name || !is_text || name.starts_with('.') ||
      name == home_name || std::ranges::any_of(name, unfit)) {
    throw input_error(
        R"("{}" cannot be certified: a name is 1 to {} bytes of text, has no "/" and no leading )"
        R"(".", and is not "{}")",
        name, ub_common_name, home_name);
  }
}

authority::authority(fs::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error)
    throw input_error("cannot create the folder {}: {}", folder_.string(), error.message());
  if (!path_exists(home())) {
    if (path_exists(folder_ / coordinator_name) || path_exists(folder_ / certificate_file)) {
      throw input_error(
          "{} holds certificates, but {} is missing; put it back, or choose another folder",
          folder_.string(), home().string());
    }
    // With a unique name, another cluster's certificate fails as an unknown authority, and not as a
    // bad signature.
    const auto made = identity::make(fmt::format("covey authority {:016x}", random_number()),
                                     authority_lifetime, nullptr);
    publish(home(), {public_file(authority_file, made.certificate),
                     secret_file(authority_key_file, made.key)});
    is_new_ = true;
  }
  own_ = std::make_unique<identity>(
      identity{read_key(home() / authority_key_file), read_certificate(home() / authority_file)});
  if (X509_check_private_key(own_->certificate.get(), own_->key.get()) != 1) {
    throw input_error("{}: {} and {} do not belong together: {}", home().string(), authority_file,
                      authority_key_file, take_openssl_error());
  }
}

authority::~authority() = default;

fs::path authority::home() const { return folder_ / home_name; }

bool authority::certify(const std::string& name, std::chrono::days lifetime) const {
  require_certifiable(name);
  if (path_exists(folder_ / name / certificate_file)) return false;
  const auto node = identity::make(name, lifetime, own_.get());
  publish(folder_ / name,
          {public_file(authority_file, own_->certificate),
           public_file(certificate_file, node.certificate), secret_file(key_file, node.key)});
  if (path_exists(home() / revoked_file))
    fs::copy_file(home() / revoked_file, folder_ / name / revoked_file);
  return true;
}

void authority::revoke(const std::string& name) const {
  require_certifiable(name);
  const auto certificate = read_certificate(folder_ / name / certificate_file);
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (!entry.is_directory() || !path_exists(entry.path() / authority_file)) continue;
    std::ofstream list(entry.path() / revoked_file, std::ios::app);
    if (!(list << serial_of(certificate.get()) << ' ' << name << '\n' << std::flush))
      throw input_error("cannot write {}", (entry.path() / revoked_file).string());
  }

  fs::rename(folder_ / name, folder_ / fmt::format(".revoked-{}", serial_of(certificate.get())));
}

}  // namespace covey
