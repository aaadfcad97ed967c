#include "apps/serve/http_stream.hpp"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <cmath>

namespace covey {

http_stream::http_stream(int socket, SSL_CTX* tls)
    : socket_(socket), tls_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free) {
  fcntl(socket, F_SETFL, O_NONBLOCK);
  if (tls == nullptr) return;
  if (!tls_ || SSL_set_fd(tls_.get(), socket) != 1) throw std::bad_alloc();
  SSL_set_accept_state(tls_.get());  // The first read shakes hands.
}

http_stream::~http_stream() {
  if (tls_) SSL_shutdown(tls_.get());
}

bool http_stream::await_request() {
  const bool begun = !unread_.empty() || (tls_ && SSL_has_pending(tls_.get()) == 1) ||
                     wait_for(POLLIN, now() + idle_limit);
  head_ = {max_head_bytes, now() + stall_limit};
  return begun;
}

ssize_t http_stream::read(char* to, std::size_t size) {
  if (head_ && head_->bytes == 0) return -1;
  while (unread_.empty()) {
    ERR_clear_error();
    const auto count = tls_ ? SSL_read(tls_.get(), buffer_.data(), static_cast<int>(buffer_.size()))
                            : recv(socket_, buffer_.data(), buffer_.size(), 0);
    if (count == 0) return 0;
    if (count > 0) {
      unread_ = std::span(buffer_).first(count);
    } else if (!may_repeat(count, POLLIN, head_ ? head_->deadline : now() + stall_limit)) {
      return -1;
    }
  }
  size = std::min({size, unread_.size(), head_ ? head_->bytes : size});
  if (head_) head_->bytes -= size;
  std::copy_n(unread_.begin(), size, to);
  unread_ = unread_.subspan(size);
  return static_cast<ssize_t>(size);
}

ssize_t http_stream::write(const char* from, std::size_t size) {
  if (size == 0) return 0;
  size = std::min<std::size_t>(size, INT_MAX);
  for (;;) {
    ERR_clear_error();
    const auto count = tls_ ? SSL_write(tls_.get(), from, static_cast<int>(size))
                            : send(socket_, from, size, MSG_NOSIGNAL);
    if (count > 0) return count;
    if (!may_repeat(count, POLLOUT, now() + stall_limit)) return -1;
  }
}

bool http_stream::wait_for(short event, instant deadline) const {
  pollfd watched{.fd = socket_, .events = event};
  while (now() < deadline) {
    const auto left = static_cast<int>(std::ceil(milliseconds(deadline - now())));
    if (poll(&watched, 1, std::max(left, 0)) > 0) return true;
  }
  return false;
}

bool http_stream::may_repeat(ssize_t result, short event, instant deadline) const {
  if (!tls_) return errno == EAGAIN && wait_for(event, deadline);
  const int need = SSL_get_error(tls_.get(), static_cast<int>(result));
  if (need == SSL_ERROR_WANT_READ) return wait_for(POLLIN, deadline);
  return need == SSL_ERROR_WANT_WRITE && wait_for(POLLOUT, deadline);
}

}  // namespace covey
