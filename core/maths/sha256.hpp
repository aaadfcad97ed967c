#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

struct evp_md_ctx_st;

namespace covey {

/// 64 lower-case digits, as `sha256sum` prints them.
std::string sha256_hex(std::span<const std::byte> bytes);

/// Hashes bytes that come in pieces.
class sha256_stream {
public:
  sha256_stream();

  void add(std::span<const std::byte> bytes);

  /// Returns the digest. Nothing may be added afterwards.
  std::string hex();

private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

}  // namespace covey
