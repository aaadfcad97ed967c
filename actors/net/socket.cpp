#include "actors/net/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "core/error.hpp"

namespace covey {
namespace {

template <class Value>
void set_option(int descriptor, int level, int option, Value value) {
  setsockopt(descriptor, level, option, &value, sizeof value);
}

/// The first of the host's addresses for which `use` works. Throws the last reason otherwise.
template <class Use>
socket_handle open_first(const endpoint& address, Use use) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const auto port = std::to_string(address.port);
  if (const int status = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    throw std::runtime_error(gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  int reason = 0;
  for (const auto* each = found; each != nullptr; each = each->ai_next) {
    socket_handle handle(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (handle.get() >= 0 && use(handle.get(), *each)) return handle;
    reason = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  throw std::runtime_error(std::generic_category().message(reason));
}

endpoint describe(int descriptor, decltype(&getsockname) ask) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(descriptor, address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  // An IPv4 peer of an IPv6 socket goes by its own address, since others may have to dial it.
  constexpr std::string_view mapped = "::ffff:";
  std::string name = host.data();
  if (name.starts_with(mapped) && name.find('.') != name.npos) name.erase(0, mapped.size());
  return {name, static_cast<std::uint16_t>(std::stoi(port.data()))};
}

}  // namespace

socket_handle::~socket_handle() {
  if (descriptor_ >= 0) close(descriptor_);
}

socket_handle listen_on(const endpoint& address) {
  try {
    return open_first(address, [](int descriptor, const addrinfo& where) {
      set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
      // So that [::] takes IPv4 too, whatever the system's default.
      if (where.ai_family == AF_INET6) set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0);
      return bind(descriptor, where.ai_addr, where.ai_addrlen) == 0 &&
             listen(descriptor, SOMAXCONN) == 0;
    });
  } catch (const std::runtime_error& error) {
    throw input_error("cannot listen on {}: {}", to_string(address), error.what());
  }
}

socket_handle dial(const endpoint& address, seconds timeout) {
  try {
    return open_first(address, [&](int descriptor, const addrinfo& where) {
      const timeval limit{.tv_sec = std::chrono::ceil<std::chrono::seconds>(timeout).count()};
      set_option(descriptor, SOL_SOCKET, SO_SNDTIMEO, limit);
      return connect(descriptor, where.ai_addr, where.ai_addrlen) == 0;
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot reach {}: {}", to_string(address), error.what()));
  }
}

endpoint local_endpoint(int descriptor) { return describe(descriptor, getsockname); }
endpoint remote_endpoint(int descriptor) { return describe(descriptor, getpeername); }

void tune_connection(int descriptor) {
  set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(descriptor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 64 << 10);
}

std::size_t send_at_once(int descriptor, std::span<const std::byte> first,
                         std::span<const std::byte> second) {
  std::array parts{iovec{const_cast<std::byte*>(first.data()), first.size()},
                   iovec{const_cast<std::byte*>(second.data()), second.size()}};
  const msghdr both{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  return std::max<ssize_t>(sendmsg(descriptor, &both, MSG_DONTWAIT | MSG_NOSIGNAL), 0);
}

void shut_down(int descriptor) { shutdown(descriptor, SHUT_RDWR); }

}  // namespace covey
