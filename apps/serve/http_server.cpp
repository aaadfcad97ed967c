#include "apps/serve/http_server.hpp"

#include <openssl/sha.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>
#include <future>
#include <list>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "actors/net/socket.hpp"
#include "apps/serve/gzip.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

using namespace std::chrono_literals;
namespace http = boost::beast::http;
namespace ssl = boost::asio::ssl;
using boost::asio::ip::tcp;
using boost::system::error_code;
using boost::system::system_error;
using request_parser = http::request_parser<http::string_body>;

constexpr std::size_t max_head_bytes = 32 << 10;
constexpr std::size_t max_target_bytes = 8 << 10;

/// The oldest is closed to make room, so idle connections cannot lock a caller out.
constexpr std::size_t max_unauthenticated = 512;

/// Short, because stopping the server waits this long for an idle connection.
constexpr auto idle_limit = 3s;

/// For a request's head together with any handshake, and for each later read or write.
constexpr auto stall_limit = 10s;

/// How long a refused caller may go on sending. Closing at once would reset the connection, and a
/// client that writes everything before it reads would never see the refusal.
constexpr auto linger_limit = 10s;

/// A body or a reply has `transfer_grace`, and a second more for each so many bytes.
constexpr auto transfer_grace = 30s;
constexpr double least_bytes_per_second = 8 << 10;
/// What is left for a request or a reply once the server is stopping.
constexpr auto stop_grace = 5s;
constexpr seconds stop_poll = 250ms;

/// The deadline for the next bytes of a body or a reply.
instant transfer_deadline(instant began, std::size_t moved) {
  return std::min<instant>(
      now() + stall_limit,
      began + transfer_grace + seconds(static_cast<double>(moved) / least_bytes_per_second));
}

/// One caller's socket, with or without TLS. Calls block, and throw `system_error` when the
/// connection fails or their deadline passes.
class connection {
public:
  connection(std::optional<ssl::context>& tls, const std::atomic<bool>& stopping)
      : stopping_(stopping) {
    if (tls) tls_.emplace(socket_, *tls);
  }

  void accept(const socket_handle& listener) {
    // Asio's own accept would leave the socket open in child processes.
    socket_handle accepted(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    socket_.assign(tcp::v4(), accepted.get());
    accepted.release();
    socket_.set_option(tcp::no_delay(true));
  }

  int descriptor() { return socket_.native_handle(); }

  /// Waits until a request begins, and returns the deadline for its head.
  instant await_request() {
    if (!tls_ || SSL_is_init_finished(tls_->native_handle()) == 1) {
      if (buffer_.size() == 0) receive(now() + idle_limit);
      return now() + stall_limit;
    }
    run(now() + idle_limit, [&](auto done) { socket_.async_wait(tcp::socket::wait_read, done); });
    const auto deadline = now() + stall_limit;
    run(deadline, [&](auto done) { tls_->async_handshake(ssl::stream_base::server, done); });
    return deadline;
  }

  /// Gives the parser what has arrived, or waits for more. Returns the bytes that it took.
  std::size_t feed(request_parser& parser, instant deadline) {
    error_code error = http::error::need_more;
    const auto taken = buffer_.size() > 0 ? parser.put(buffer_.cdata(), error) : 0;
    buffer_.consume(taken);
    if (error && error != http::error::need_more) throw system_error(error);
    if (error) receive(deadline);
    return taken;
  }

  void write(std::string_view bytes) {
    cut_off_.reset();
    const auto began = now();
    for (const auto size = bytes.size(); !bytes.empty();) {
      const boost::asio::const_buffer rest(bytes.data(), bytes.size());
      bytes.remove_prefix(run(transfer_deadline(began, size - bytes.size()), [&](auto done) {
        tls_ ? tls_->async_write_some(rest, done) : socket_.async_write_some(rest, done);
      }));
    }
  }

  bool hung_up() {
    pollfd watched{.fd = descriptor(), .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
  }

  /// Ends the output, and discards what arrives until the caller hangs up or `linger_limit` passes.
  void linger() {
    end_tls();
    socket_.shutdown(tcp::socket::shutdown_send);
    for (const auto deadline = now() + linger_limit; now() < deadline; receive(deadline))
      buffer_.clear();
  }

  /// Sends TLS's closing alert, and does not wait for the caller's.
  void end_tls() {
    if (!tls_) return;
    SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
    run(now(), [&](auto done) { tls_->async_shutdown(done); });
    tls_.reset();
  }

private:
  void receive(instant deadline) {
    const auto room = buffer_.prepare(buffer_.max_size() - buffer_.size());
    if (room.size() == 0) throw system_error(http::error::buffer_overflow);
    buffer_.commit(run(deadline, [&](auto done) {
      tls_ ? tls_->async_read_some(room, done) : socket_.async_read_some(room, done);
    }));
  }

  /// Runs the operation that `start` begins on this thread, and returns the bytes that it moved.
  template <class Start>
  std::size_t run(instant deadline, Start start) {
    if (cut_off_ && now() > *cut_off_) throw system_error(boost::asio::error::timed_out);
    std::pair<error_code, std::size_t> result;
    start([&](error_code error, std::size_t bytes = 0) { result = {error, bytes}; });
    events_.restart();
    do {
      if (stopping_ && !cut_off_) cut_off_ = now() + stop_grace;
      deadline = std::min(deadline, cut_off_.value_or(deadline));
      events_.run_for(
          std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline - now(), stop_poll)));
    } while (!events_.stopped() && now() < deadline);
    for (; !events_.stopped(); events_.run_one()) socket_.cancel();
    if (result.first == boost::asio::error::operation_aborted)
      result.first = boost::asio::error::timed_out;
    if (result.first) throw system_error(result.first);
    return result.second;
  }

  const std::atomic<bool>& stopping_;
  std::optional<instant> cut_off_;
  boost::asio::io_context events_{1};
  tcp::socket socket_{events_};
  std::optional<ssl::stream<tcp::socket&>> tls_;
  boost::beast::flat_buffer buffer_{2 * max_head_bytes};
};

/// One request and its reply.
class exchange final : public http_request {
public:
  /// `all_held` counts the memory of every request.
  exchange(connection& caller, const http_settings& settings, std::atomic<std::size_t>& all_held)
      : caller_(caller),
        limit_(settings.max_body_bytes),
        budget_(settings.max_held_bytes),
        all_held_(all_held) {
    parser_.header_limit(max_head_bytes);
    parser_.body_limit(UINT64_MAX);  // Only `read_body` refuses a body.
  }

  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange() override { all_held_ -= held_; }

  void hold(std::size_t bytes) override {
    held_ += bytes;
    const auto all = all_held_ += bytes;
    if (held_ > budget_)
      throw http_error(
          413, fmt::format("the request needs more than the limit of {} bytes for all requests",
                           budget_));
    if (all <= budget_) return;
    all_held_ -= std::exchange(held_, 0);
    throw http_error(
        429, fmt::format("other requests take up the limit of {} bytes; try again", budget_));
  }

  bool hung_up() override { return caller_.hung_up(); }

  void read_head(instant deadline) try {
    for (std::size_t taken = 0; !parser_.is_header_done();) {
      // The parser's own limit does not add up fields that arrive one by one.
      taken += caller_.feed(parser_, deadline);
      if (taken > max_head_bytes) throw system_error(http::error::header_limit);
    }
    if (parser_.get().target().size() > max_target_bytes)
      throw http_error(414, fmt::format("the URL is longer than {} bytes", max_target_bytes));
  } catch (const system_error& error) {
    throw http_error(400, fmt::format("the HTTP request could not be read: {}", error.what()));
  }

  std::string method() const override {
    return std::string(is_head() ? "GET" : parser_.get().method_string());
  }

  std::string path() const override {
    const auto target = parser_.get().target();
    std::string path;
    for (auto rest = target.substr(0, target.find_first_of("?#")); !rest.empty();) {
      unsigned char byte = 0;
      const bool escaped = rest[0] == '%' && rest.size() > 2 &&
                           std::from_chars(&rest[1], &rest[2] + 1, byte, 16).ptr == &rest[2] + 1;
      path += escaped ? static_cast<char>(byte) : rest[0];
      rest.remove_prefix(escaped ? 3 : 1);
    }
    return path;
  }

  std::optional<std::string> header(const std::string& name) const override {
    const auto found = parser_.get().find(name);
    if (found == parser_.get().end()) return std::nullopt;
    return std::string(found->value());
  }

  std::string read_body() override {
    if (parser_.is_done()) return {};
    const auto coding = header("Content-Encoding").value_or("identity");
    if (coding != "identity" && coding != "gzip" && coding != "deflate")
      throw http_error(415, fmt::format("the encoding \"{}\" is not gzip or deflate", coding));
    auto& body = parser_.get().body();
    try {
      check_size(parser_.content_length().value_or(0));
      if (boost::beast::iequals(parser_.get()[http::field::expect], "100-continue"))
        caller_.write("HTTP/1.1 100 Continue\r\n\r\n");
      for (const auto began = now(); !parser_.is_done(); body_grew(body.size()))
        caller_.feed(parser_, transfer_deadline(began, body.size()));
    } catch (const system_error& error) {
      if (error.code() == boost::asio::error::timed_out)
        throw http_error(408, "the body arrives too slowly");
      throw http_error(400, damaged);
    }
    if (coding == "identity") return std::move(body);
    auto inflated = gunzip(std::move(body), [this](std::size_t size) { body_grew(size); });
    if (!inflated) throw http_error(400, damaged);
    return *std::move(inflated);
  }

  /// Returns whether another request may follow.
  bool send(http_reply reply) {
    std::string().swap(parser_.get().body());
    if (!parser_.is_done()) all_held_ -= std::exchange(held_, 0);
    // HTTP/1.0 has no chunks, so there the end of the connection ends a stream.
    const bool chunked = reply.stream && parser_.get().version() > 10;
    const bool keep = parser_.is_done() && parser_.keep_alive() && (chunked || !reply.stream);
    if (!reply.stream && compresses(reply)) {
      reply.body = gzip(std::move(reply.body));
      reply.headers.emplace_back("Content-Encoding", "gzip");
    }
    auto head = fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n", reply.status,
                            obsolete_reason(http::int_to_status(reply.status)), reply.content_type);
    for (const auto& [name, value] : reply.headers) head += fmt::format("{}: {}\r\n", name, value);
    if (chunked) head += "Transfer-Encoding: chunked\r\n";
    if (!reply.stream) head += fmt::format("Content-Length: {}\r\n", reply.body.size());
    head += keep ? fmt::format("Keep-Alive: timeout={}, max={}", idle_limit.count(), INT_MAX)
                 : "Connection: close";
    caller_.write(head + "\r\n\r\n");
    if (!is_head()) reply.stream ? stream(reply, chunked) : caller_.write(reply.body);
    if (parser_.is_header_done() && !parser_.is_done()) caller_.linger();
    return keep;
  }

private:
  static constexpr auto damaged = "the body is cut short, or its encoding is damaged";

  bool is_head() const { return parser_.get().method() == http::verb::head; }

  void check_size(std::uint64_t bytes) const {
    if (bytes > limit_)
      throw http_error(413, fmt::format("the body is larger than the limit of {} bytes", limit_));
  }

  void body_grew(std::size_t size) {
    check_size(size);
    if (size > held_) hold(size - held_);
  }

  bool compresses(const http_reply& reply) const {
    return (reply.content_type == "application/json" || reply.content_type.starts_with("text/")) &&
           header("Accept-Encoding").value_or("").find("gzip") != std::string::npos;
  }

  void stream(const http_reply& reply, bool chunked) {
    bool open = true;
    reply.stream([&](std::string_view piece) {
      open = open && !caller_.hung_up();
      try {
        if (open && !piece.empty())
          caller_.write(chunked ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece) : piece);
      } catch (const system_error&) {
        open = false;
      }
      return open;
    });
    if (!open) throw system_error(boost::asio::error::connection_aborted);
    if (chunked) caller_.write("0\r\n\r\n");
  }

  connection& caller_;
  std::size_t limit_;
  std::size_t budget_;
  std::atomic<std::size_t>& all_held_;
  std::size_t held_ = 0;
  request_parser parser_;
};

/// Compares digests, so that the time taken reveals neither the token's content nor its length.
bool has_token(const http_request& request, std::string_view token) {
  const auto digest = [](std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> result{};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), result.data());
    return result;
  };
  constexpr std::string_view scheme = "Bearer ";
  const auto given = request.header("Authorization").value_or("");
  return boost::beast::iequals(given.substr(0, scheme.size()), scheme) &&
         CRYPTO_memcmp(digest(given.substr(scheme.size())).data(), digest(token).data(),
                       SHA256_DIGEST_LENGTH) == 0;
}

std::optional<ssl::context> read_tls(const http_settings& settings) {
  if (settings.certificate.empty() != settings.key.empty())
    throw input_error("HTTPS needs both a certificate and its key");
  if (settings.key.empty()) return std::nullopt;

  ssl::context context(ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.set_password_callback([](auto, auto) { return std::string(); });  // No prompt.
  error_code error;
  if (context.use_certificate_chain_file(settings.certificate, error))
    throw input_error("{}: cannot read a PEM certificate from it", settings.certificate.string());
  if (context.use_private_key_file(settings.key, ssl::context::pem, error) ||
      SSL_CTX_check_private_key(context.native_handle()) != 1) {
    throw input_error("{}: cannot read from it an unencrypted PEM key that belongs to {}",
                      settings.key.string(), settings.certificate.string());
  }
  return context;
}

}  // namespace

http_reply error_reply(int status, const std::string& message) {
  const nlohmann::json body{{"error", message}};
  return {.body = body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
          .status = status};
}

struct http_server::state {
  http_settings settings;
  handler answer;
  std::optional<ssl::context> tls = read_tls(settings);
  socket_handle listener = listen_on(settings.address);
  std::atomic<bool> stopping = false;
  std::atomic<std::size_t> held_bytes = 0;
  std::mutex mutex;
  std::list<int> unauthenticated;  ///< Sockets that have not sent the token, oldest first.
  std::jthread acceptor{[this] { accept_all(); }};

  void accept_all() {
    std::list<std::future<void>> threads;
    while (!stopping) {
      threads.remove_if([](auto& one) { return one.wait_for(0s) == std::future_status::ready; });
      try {
        auto caller = std::make_unique<connection>(tls, stopping);
        caller->accept(listener);
        threads.push_back(std::async(std::launch::async, &state::serve, this, std::move(caller)));
      } catch (const std::exception&) {
        std::this_thread::sleep_for(10ms);  // There may be no descriptor or thread to spare.
      }
    }
  }

  void serve(std::unique_ptr<connection> caller) {
    add_unauthenticated(caller->descriptor());
    for (bool open = true; open && !stopping;) {
      try {
        exchange call(*caller, settings, held_bytes);
        open = call.send(reply_to(call, caller->await_request(), caller->descriptor()));
      } catch (const std::exception&) {
        open = false;  // The caller is gone or too slow, or a stream failed.
      }
    }
    remove_unauthenticated(caller->descriptor());
    caller->end_tls();  // If it throws, the future discards that.
  }

  http_reply reply_to(exchange& request, instant deadline, int socket) try {
    request.read_head(deadline);
    const bool authenticated = settings.token.empty() || has_token(request, settings.token);
    if (authenticated) remove_unauthenticated(socket);
    if (authenticated || std::ranges::count(settings.open_paths, request.path()) > 0)
      return answer(request);
    auto refusal =
        refusal_of(request, 401, "send the server's token as \"Authorization: Bearer TOKEN\"");
    refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
    return refusal;
  } catch (const http_error& error) {
    return refusal_of(request, error.status, error.what());
  } catch (const input_error& error) {
    return refusal_of(request, 400, error.what());
  } catch (const std::exception& error) {
    return refusal_of(request, 500, error.what());
  }

  http_reply refusal_of(const http_request& request, int status, const std::string& message) const {
    auto reply = error_reply(status, message);
    if (settings.error_body)
      reply.body = settings.error_body(request.path(), status, message).value_or(reply.body);
    return reply;
  }

  void add_unauthenticated(int socket) {
    const std::scoped_lock lock(mutex);
    if (unauthenticated.size() == max_unauthenticated) {
      shutdown(unauthenticated.front(), SHUT_RDWR);
      unauthenticated.pop_front();
    }
    unauthenticated.push_back(socket);
  }

  void remove_unauthenticated(int socket) {
    const std::scoped_lock lock(mutex);
    unauthenticated.remove(socket);
  }
};

http_server::http_server(http_settings settings, handler answer) {
  if (settings.token.empty() && !is_loopback(settings.address.host)) {
    throw input_error("serving on {} needs a token; put one in the environment variable {}",
                      to_string(settings.address), token_variable);
  }
  state_ = std::make_unique<state>(std::move(settings), std::move(answer));
}

http_server::~http_server() {
  state_->stopping = true;
  shutdown(state_->listener.get(), SHUT_RDWR);  // Wakes the acceptor, which joins its threads.
}

endpoint http_server::address() const {
  return {state_->settings.address.host, local_endpoint(state_->listener.get()).port};
}

}  // namespace covey
