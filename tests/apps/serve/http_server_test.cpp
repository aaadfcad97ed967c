#include "apps/serve/http_server.hpp"

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <csignal>

#include "tests/support/process.hpp"

using namespace covey;
using namespace covey::testing;

namespace {

/// What a Python script prints. Its `server` is a connection of the standard library's client.
std::string client_output(const http_server& server, const std::string& script) {
  return output_of({COVEY_PYTHON, "-c", R"(
import gzip, http.client, socket, sys
port = int(sys.argv[1])
server = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
def get(path, method="GET", **headers):
    server.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    return server.getresponse()
def raw(request):
    plain = socket.create_connection(("127.0.0.1", port), timeout=60)
    plain.sendall(request)
    return plain
)" + script,
                    std::to_string(server.address().port)});
}

http_server serving(http_server::handler answer) {
  return {{.address = {"127.0.0.1", 0}}, std::move(answer)};
}

http_server streaming(const std::function<void(const http_writer&)>& producer) {
  return serving([=](http_request&) { return http_reply{.stream = producer}; });
}

http_reply echo_request(http_request& request) { return {request.path() + request.read_body()}; }

}  // namespace

BOOST_AUTO_TEST_CASE(a_streamed_piece_arrives_before_the_next_is_produced) {
  std::atomic<bool> seen = false;
  const auto server = serving([&](http_request& request) -> http_reply {
    if (request.path() == "/seen") return {std::to_string(seen.exchange(true))};
    return {.stream = [&](const http_writer& write) {
      write("first\n");
      write("");
      wait_until("the caller has the first piece", [&] { return seen.load(); });
      write(std::string(1 << 20, 'x'));
    }};
  });
  BOOST_TEST(client_output(server, R"(
reply = get("/", Accept_Encoding="gzip")
print(reply.headers["Transfer-Encoding"], reply.readline(), end=" ")
raw(b"GET /seen HTTP/1.1\r\n\r\n").recv(1)
print(reply.read() == b"x" * 2**20, reply.will_close, get("/seen").read())
)") == "chunked b'first\\n' True False b'1'\n");
}

BOOST_AUTO_TEST_CASE(a_producer_learns_that_the_caller_has_hung_up) {
  for (const auto& piece : {std::string(), std::string(1 << 24, 'x')}) {
    std::atomic<bool> told = false;
    const auto server = streaming([&](const http_writer& write) {
      wait_until("the caller hangs up", [&] { return !write(piece); });
      told = !write("more");
    });
    BOOST_TEST(client_output(server, R"(print(get("/").status))") == "200\n");
    wait_until("the producer is told", [&] { return told.load(); });
  }
}

BOOST_AUTO_TEST_CASE(a_stream_that_fails_does_not_look_complete) {
  const auto server = streaming([](const http_writer& write) {
    write("half");
    throw std::runtime_error("a stage failed");
  });
  BOOST_TEST(client_output(server, R"(
try:
    get("/").read()
except http.client.IncompleteRead as error:
    print(error.partial)
)") == "b'half'\n");
}

BOOST_AUTO_TEST_CASE(an_http_1_0_caller_gets_a_stream_without_chunks) {
  const auto server = streaming([](const http_writer& write) { write("ab") && write("cd"); });
  BOOST_TEST(client_output(server, R"(
print(raw(b"GET / HTTP/1.0\r\n\r\n").makefile("rb").read().partition(b"\r\n\r\n")[2])
)") == "b'abcd'\n");
}

BOOST_AUTO_TEST_CASE(one_connection_serves_head_escaped_and_compressed_requests) {
  BOOST_TEST(client_output(serving(echo_request), R"(
reply = get("/four", "HEAD")
print(reply.headers["Content-Length"], reply.read(), reply.will_close)
print(get("/a%20b%c3%A9%zz%4?c=d").read().decode())
body = b"0123456789" * 100_000
server.request("POST", "/", gzip.compress(body), {"Content-Encoding": "gzip", "Accept-Encoding": "gzip"})
print(gzip.decompress(server.getresponse().read()) == b"/" + body)
)") == "5 b'' False\n/a bé%zz%4\nTrue\n");
}

BOOST_AUTO_TEST_CASE(a_caller_that_waits_for_100_continue_gets_it_unless_it_is_refused) {
  BOOST_TEST(client_output(serving(echo_request), R"(
for length in (2, 2**21):
    head = b"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % length
    print(raw(head).makefile("rb").read(12).decode())
)") == "HTTP/1.1 100\nHTTP/1.1 413\n");
}

BOOST_AUTO_TEST_CASE(a_head_that_is_too_long_is_refused) {
  BOOST_TEST(client_output(serving(echo_request), R"(
print(get("/" * 9000).status)
for fields in (3000, 3500):
    head = b"GET / HTTP/1.1\r\n" + b"Name: ab\r\n" * fields + b"\r\n"
    print(raw(head).makefile("rb").read(12).decode())
)") == "414\nHTTP/1.1 200\nHTTP/1.1 400\n");
}

BOOST_AUTO_TEST_CASE(a_length_that_is_not_a_number_is_refused_by_name) {
  BOOST_TEST(client_output(serving(echo_request), R"(
print(get("/", "POST", Content_Length="x").read().decode())
)") == "{\"error\":\"the HTTP request could not be read: bad Content-Length\"}\n");
}

BOOST_AUTO_TEST_CASE(idle_and_stalled_connections_are_closed) {
  BOOST_TEST(client_output(serving(echo_request), R"(
for caller in [raw(b""), raw(b"GET / HTTP/1.1\r\nName: ")]:
    print(caller.makefile("rb").read()[:12])
)") == "b''\nb'HTTP/1.1 400'\n");
}

BOOST_AUTO_TEST_CASE(the_server_leaves_sigpipe_alone) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  const auto server = serving(echo_request);
  BOOST_TEST((std::signal(SIGPIPE, before) == SIG_DFL));
}
