#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct ssl_ctx_st;

namespace covey {

/// The node on which the job was started. No other may have this name.
inline constexpr std::string_view coordinator_name = "coordinator";

// The files of a node's folder.
inline constexpr std::string_view authority_file = "authority.crt";
inline constexpr std::string_view certificate_file = "node.crt";
inline constexpr std::string_view key_file = "node.key";
/// A line for each certificate that is refused: its serial number in hex, and a name.
inline constexpr std::string_view revoked_file = "revoked.txt";

/// What one node needs for mutual TLS 1.3: its certificate and key, and the only authority that it
/// trusts. Any thread may use it.
class credentials {
public:
  /// Reads a node's folder, or that of `name` if `folder` is one that `covey certs` filled. Throws
  /// `input_error`.
  credentials(const std::filesystem::path& folder, std::string_view name);

  const std::filesystem::path& folder() const { return folder_; }
  /// As the certificate has it.
  const std::string& name() const { return name_; }
  ssl_ctx_st* context() const { return context_.get(); }

  /// Why peers with the same authority would refuse the certificate now, such as "has expired".
  std::optional<std::string> flaw() const;

  /// In DER.
  std::vector<std::uint8_t> certificate() const;
  std::vector<std::uint8_t> sign(std::span<const std::uint8_t> text) const;
  /// The name in another node's certificate. Throws `protocol_error` unless that is sound, and its
  /// key has signed `text`.
  std::string signer_of(std::span<const std::uint8_t> text,
                        std::span<const std::uint8_t> certificate,
                        std::span<const std::uint8_t> signature) const;

private:
  std::filesystem::path folder_;
  std::string name_;
  std::shared_ptr<std::filesystem::path> revoked_;  ///< The context points to it.
  std::shared_ptr<ssl_ctx_st> context_;
};

/// Completes "the certificate ..." for one of OpenSSL's verification results.
std::string describe_flaw(long verification);

}  // namespace covey
