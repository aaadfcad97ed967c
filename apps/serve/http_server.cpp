#include "apps/serve/http_server.hpp"

#include <openssl/sha.h>

#include <charconv>
#include <future>
#include <nlohmann/json.hpp>

#include "apps/serve/http_listener.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

using namespace std::chrono_literals;

/// How long a refused caller may go on sending. Closing at once would reset the connection, and a
/// client that writes everything before it reads would never see the refusal.
constexpr auto linger_limit = 10s;

/// Compares digests, so that the time taken tells neither the content nor the length.
bool same_secret(std::string_view first, std::string_view second) {
  const auto digest = [](std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> result{};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), result.data());
    return result;
  };
  return CRYPTO_memcmp(digest(first).data(), digest(second).data(), SHA256_DIGEST_LENGTH) == 0;
}

bool may_call(const httplib::Request& request, std::string_view token) {
  if (token.empty()) return true;
  constexpr std::string_view scheme = "Bearer ";
  const auto given = request.get_header_value("Authorization");
  return strncasecmp(given.c_str(), scheme.data(), scheme.size()) == 0 &&
         same_secret(std::string_view(given).substr(scheme.size()), token);
}

/// One request and its reply. The library takes its orders from the request's headers, and offers
/// no other way to change them, so this class edits the headers.
class exchange final : public http_request {
public:
  /// `reader` is null for methods other than POST.
  exchange(const httplib::Request& request, const httplib::ContentReader* reader, std::size_t limit)
      : request_(const_cast<httplib::Request&>(request)),
        reader_(reader),
        limit_(limit),
        unread_(header("Transfer-Encoding") || header("Content-Length").value_or("0") != "0") {
    request_.ranges.clear();
    request_.headers.erase("Content-Type");  // Or the library would take forms apart.

    // Brotli, at the library's setting, takes longer than most models.
    const bool gzip = header("Accept-Encoding").value_or("").find("gzip") != std::string::npos;
    replace("Accept-Encoding", gzip ? "gzip" : "identity");
  }

  std::string method() const override {
    return request_.method == "HEAD" ? "GET" : request_.method;
  }

  std::string path() const override { return request_.path; }

  std::optional<std::string> header(const std::string& name) const override {
    if (!request_.has_header(name)) return std::nullopt;
    return request_.get_header_value(name);
  }

  std::string read_body() override {
    if (!unread_ || reader_ == nullptr) return {};
    const auto coding = header("Content-Encoding").value_or("identity");
    if (coding != "identity" && coding != "gzip" && coding != "deflate")
      throw http_error(415, fmt::format("the encoding \"{}\" is not gzip or deflate", coding));

    std::string body;
    const auto announced = announced_length();
    bool oversized = announced > limit_;
    if (!oversized) {
      body.reserve(announced);
      unread_ = !(*reader_)([&](const char* data, std::size_t size) {
        oversized = size > limit_ - body.size();
        if (!oversized) body.append(data, size);
        return !oversized;
      });
    }
    if (oversized)
      throw http_error(413, fmt::format("the body is larger than the limit of {} bytes", limit_));
    if (unread_) throw http_error(400, "the body is cut short, or its encoding is damaged");
    return body;
  }

  void send(http_reply reply, httplib::Response& response) {
    response.status = reply.status;
    for (const auto& [name, value] : reply.headers) response.set_header(name, value);
    if (unread_) {
      send_and_close(std::move(reply), response);
    } else {
      response.set_header("Content-Type", reply.content_type);
      response.body = std::move(reply.body);
    }
  }

private:
  void replace(const std::string& name, const std::string& value) {
    request_.headers.erase(name);
    request_.set_header(name, value);
  }

  std::size_t announced_length() const {
    const auto text = header("Content-Length").value_or("0");
    std::size_t length = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
    if (error == std::errc::result_out_of_range) return SIZE_MAX;
    if (error != std::errc() || *end != '\0')
      throw http_error(400, fmt::format("Content-Length is \"{}\", which is no length", text));
    return length;
  }

  /// Replies first, then discards what still arrives. A provider that fails ends the connection.
  void send_and_close(http_reply reply, httplib::Response& response) {
    replace("Connection", "close");
    for (const auto* name : {"Content-Length", "Content-Encoding", "Transfer-Encoding"})
      request_.headers.erase(name);
    const auto rest = reader_ != nullptr ? std::optional(*reader_) : std::nullopt;
    const auto size = reply.body.size();
    response.set_content_provider(
        size, reply.content_type,
        [body = std::move(reply.body), rest](std::size_t, std::size_t, httplib::DataSink& sink) {
          const auto end = std::chrono::steady_clock::now() + linger_limit;
          if (sink.write(body.data(), body.size()) && rest)
            (*rest)(
                [&](const char*, std::size_t) { return std::chrono::steady_clock::now() < end; });
          return false;
        });
  }

  httplib::Request& request_;
  const httplib::ContentReader* reader_;
  std::size_t limit_;
  bool unread_;
};

}  // namespace

http_reply error_reply(int status, const std::string& message) {
  const nlohmann::json body{{"error", message}};
  return {.body = body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
          .status = status};
}

struct http_server::parts {
  http_settings settings;
  handler answer;
  std::unique_ptr<http_listener> server;
  std::future<bool> listening;

  http_reply reply_to(http_request& request, bool trusted) const try {
    const bool open = std::ranges::count(settings.open_paths, request.path()) > 0;
    if (open || trusted) return answer(request);
    auto refusal = error_reply(401, "send the server's token as \"Authorization: Bearer TOKEN\"");
    refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
    return refusal;
  } catch (const http_error& error) {
    return error_reply(error.status, error.what());
  } catch (const input_error& error) {
    return error_reply(400, error.what());
  } catch (const std::exception& error) {
    return error_reply(500, error.what());
  }

  void serve(const httplib::Request& request, httplib::Response& response,
             const httplib::ContentReader* reader) const {
    exchange call(request, reader, settings.max_body_bytes);
    call.send(reply_to(call, may_call(request, settings.token)), response);
  }

  /// Takes every request, since the library reads an unclaimed body into memory without a limit.
  void route() const {
    using enum httplib::Server::HandlerResponse;
    server->set_pre_routing_handler([this](const auto& request, auto& response) {
      if (request.method == "POST") return Unhandled;
      serve(request, response, nullptr);
      return Handled;
    });
    server->Post(R"([\s\S]*)", [this](const auto& request, auto& response, const auto& reader) {
      serve(request, response, &reader);
    });
    server->set_error_handler(
        httplib::Server::HandlerWithResponse([](const auto&, httplib::Response& response) {
          if (response.has_header("Content-Type")) return Unhandled;
          const auto reply = error_reply(response.status, "the HTTP request could not be read");
          response.set_content(reply.body, reply.content_type);
          return Handled;
        }));
  }
};

http_server::http_server(http_settings settings, handler answer)
    : parts_(std::make_unique<parts>()) {
  if (settings.token.empty() && !is_loopback(settings.address.host)) {
    throw input_error("serving on {} needs a token; put one in the environment variable {}",
                      to_string(settings.address), token_variable);
  }
  parts_->server = std::make_unique<http_listener>(
      settings, [token = settings.token](const auto& request) { return may_call(request, token); });
  parts_->settings = std::move(settings);
  parts_->answer = std::move(answer);

  auto& server = *parts_->server;
  parts_->route();
  parts_->settings.address.port = server.bind(parts_->settings.address);
  parts_->listening =
      std::async(std::launch::async, [&server] { return server.listen_after_bind(); });

  // Until it runs, `stop` would do nothing.
  while (!server.is_running() && parts_->listening.wait_for(1ms) != std::future_status::ready) {
  }
}

http_server::~http_server() {
  parts_->server->stop();
  parts_->listening.wait();
}

endpoint http_server::address() const { return parts_->settings.address; }

}  // namespace covey
