#include "actors/net/endpoint.hpp"

#include <charconv>

#include "core/error.hpp"

namespace covey {

endpoint parse_endpoint(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon != std::string_view::npos) {
    auto host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
      host = host.substr(1, host.size() - 2);
    } else if (host.find(':') != std::string_view::npos) {
      throw input_error("\"{}\" is not an address; an IPv6 one goes in brackets, as in [::1]:7000",
                        text);
    }
    std::uint16_t port = 0;
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), port);
    if (!host.empty() && error == std::errc() && end == text.end())
      return {std::string(host), port};
  }
  throw input_error("\"{}\" is not an address like 192.168.1.5:7000", text);
}

std::string to_string(const endpoint& address) {
  return address.host.find(':') == std::string::npos
             ? fmt::format("{}:{}", address.host, address.port)
             : fmt::format("[{}]:{}", address.host, address.port);
}

bool is_loopback(std::string_view host) {
  if (host == "::1" || host == "localhost") return true;
  if (constexpr std::string_view mapped = "::ffff:"; host.starts_with(mapped)) {
    host.remove_prefix(mapped.size());
  }
  // A name such as 127.example.org may stand for any address.
  return host.starts_with("127.") &&
         host.find_first_not_of("0123456789.") == std::string_view::npos;
}

bool is_wildcard(std::string_view host) { return host == "0.0.0.0" || host == "::"; }

}  // namespace covey
