#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace covey {

struct endpoint {
  std::string host;
  std::uint16_t port = 0;
};

/// Reads `HOST:PORT`, with an IPv6 address in brackets. Throws `input_error`.
endpoint parse_endpoint(std::string_view text);

std::string to_string(const endpoint& address);

bool is_loopback(std::string_view host);

/// Whether listening on `host` means listening on every interface.
bool is_wildcard(std::string_view host);

}  // namespace covey
