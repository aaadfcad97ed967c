#include "apps/serve/http_listener.hpp"

#include <future>

#include "apps/serve/http_stream.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

using namespace std::chrono_literals;

/// The library's own pool has a fixed size, and hides an unbounded queue behind it.
class thread_per_connection final : public httplib::TaskQueue {
public:
  void enqueue(std::function<void()> converse) override {
    threads_.remove_if(
        [](auto& thread) { return thread.wait_for(0s) == std::future_status::ready; });
    try {
      threads_.push_back(std::async(std::launch::async, converse));
    } catch (const std::system_error&) {
      converse();  // No thread is to be had, and only this call closes the socket.
    }
  }

  void shutdown() override { threads_.clear(); }

private:
  std::list<std::future<void>> threads_;
};

std::shared_ptr<SSL_CTX> read_tls(const http_settings& settings) {
  if (settings.certificate.empty() != settings.key.empty())
    throw input_error("HTTPS needs both a certificate and its key");
  if (settings.key.empty()) return nullptr;

  std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  auto* context = owner.get();
  if (context == nullptr) throw std::runtime_error("cannot start OpenSSL");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });  // No prompt.
  const bool certified =
      SSL_CTX_use_certificate_chain_file(context, settings.certificate.c_str()) == 1;
  const bool keyed =
      SSL_CTX_use_PrivateKey_file(context, settings.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(context) == 1;
  ERR_clear_error();
  if (!certified)
    throw input_error("{}: cannot read a PEM certificate from it", settings.certificate.string());
  if (!keyed) {
    throw input_error("{}: cannot read from it an unencrypted PEM key that belongs to {}",
                      settings.key.string(), settings.certificate.string());
  }
  return owner;
}

}  // namespace

http_listener::http_listener(const http_settings& settings, judge trusts)
    : tls_(read_tls(settings)), trusts_(std::move(trusts)) {
  new_task_queue = [] { return new thread_per_connection; };
  // The last two only tell callers what to expect.
  set_tcp_nodelay(true)
      .set_keep_alive_max_count(std::numeric_limits<int>::max())
      .set_keep_alive_timeout(static_cast<time_t>(http_stream::idle_limit.count()));
}

std::uint16_t http_listener::bind(const endpoint& address) {
  // The library's default, SO_REUSEPORT, would let two servers share a port in silence.
  const auto resolved = std::make_shared<bool>(false);
  set_socket_options([resolved](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    *resolved = true;
  });
  const auto& [host, port] = address;
  const int bound = port == 0 ? bind_to_any_port(host) : bind_to_port(host, port) ? port : -1;
  if (bound < 0) {
    throw input_error("cannot listen on port {} of {}: {}", port, host,
                      *resolved ? std::strerror(errno) : "the name is unknown");
  }
  ::listen(svr_sock_, SOMAXCONN);  // With the library's backlog of 5, a burst waits for seconds.
  return static_cast<std::uint16_t>(bound);
}

bool http_listener::process_and_close_socket(socket_t socket) {
  bool served = true;
  try {
    add_stranger(socket);
    converse(socket);
  } catch (const std::exception&) {
    served = false;
  }
  remove_stranger(socket);
  close(socket);
  return served;
}

void http_listener::converse(int socket) {
  http_stream stream(socket, tls_.get());
  const auto on_head = [&](const httplib::Request& request) {
    stream.end_head();
    if (trusts_(request)) remove_stranger(socket);
  };
  for (bool last = false; !last && svr_sock_ != INVALID_SOCKET && stream.await_request();) {
    // What follows a head that could not be read is no request.
    if (!process_request(stream, false, last, on_head) || stream.in_head()) return;
  }
}

void http_listener::add_stranger(int socket) {
  const std::scoped_lock lock(mutex_);
  if (strangers_.size() == max_strangers) {
    shutdown(strangers_.front(), SHUT_RDWR);
    strangers_.pop_front();
  }
  strangers_.push_back(socket);
}

void http_listener::remove_stranger(int socket) {
  const std::scoped_lock lock(mutex_);
  strangers_.remove(socket);
}

}  // namespace covey
