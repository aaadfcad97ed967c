#include "apps/serve/inference_server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <future>
#include <list>

#include "core/error.hpp"
#include "tests/support/process.hpp"

using namespace covey;
using namespace covey::testing;

namespace {

using tensors = std::vector<tensor_value>;

constexpr auto infer_path = "/v2/models/echo/infer";

/// One request over a raw socket, which is written whole before anything is read.
class call {
public:
  call(const inference_server& server, const std::string& request)
      : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in to{AF_INET, htons(server.address().port), {htonl(INADDR_LOOPBACK)}};
    const timeval patience{.tv_sec = 60};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    BOOST_REQUIRE(connect(socket_, reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0);
    BOOST_REQUIRE(send(socket_, request.data(), request.size(), 0) == std::ssize(request));
  }
  call(const call&) = delete;
  call& operator=(const call&) = delete;
  ~call() { close(socket_); }

  void expect(int status, std::string_view part) const {
    std::string reply;
    const auto whole = [&] {
      const auto body = reply.find("\r\n\r\n");
      return body != std::string::npos &&
             reply.size() >=
                 body + 4 + std::stoul(reply.substr(reply.find("\nContent-Length") + 16));
    };
    for (char byte = 0; !whole() && read(socket_, &byte, 1) == 1;) reply += byte;
    BOOST_TEST((reply.starts_with(fmt::format("HTTP/1.1 {}", status)) &&
                reply.find(part) != std::string::npos),
               "expected " << status << " with " << part << ", but got " << reply);
  }

  /// Whether the server hangs up before it has taken that many more.
  bool refuses(std::size_t bytes) const {
    const std::string more(bytes, 'a');
    return send(socket_, more.data(), more.size(), MSG_NOSIGNAL) < std::ssize(more);
  }

private:
  int socket_;
};

std::string get(std::string_view path, std::string_view headers = "") {
  return fmt::format("GET {} HTTP/1.1\r\n{}\r\n", path, headers);
}

std::string post(std::string_view body, std::string_view headers = "") {
  return fmt::format("POST {} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{}", infer_path, headers,
                     body.size(), body);
}

std::string input(std::string_view datatype, std::string_view shape, std::string_view data) {
  return fmt::format(R"({{"inputs":[{{"name":"x","datatype":"{}","shape":{},"data":{}}}]}})",
                     datatype, shape, data);
}

std::string good_request() { return post(input("FP32", "[1,2]", "[1,2]")); }

served_model echo(element_type type = element_type::float32) {
  return {"echo",
          {{"x", type, {free_axis, 2}}},
          {{"y", type, {free_axis, 2}}},
          [] { return true; },
          [](tensors inputs) { return inputs; }};
}

server_settings listening_at(const endpoint& address) {
  server_settings settings;
  settings.http.address = address;
  return settings;
}

server_settings loopback() { return listening_at({"127.0.0.1", 0}); }

/// An echo that answers only once it is opened.
struct gate {
  std::atomic<int> waiting = 0;
  std::atomic<bool> open = false;

  served_model model() {
    auto result = echo();
    result.infer = [this](tensors inputs) {
      ++waiting;
      wait_until("the gate opens", [&] { return open.load(); });
      return inputs;
    };
    return result;
  }
};

}  // namespace

BOOST_AUTO_TEST_CASE(the_stock_client_gets_onnx_runtimes_answers_from_32_callers) {
  const scratch_folder folder;
  const auto file = (folder / "pair.onnx").string();
  output_of(
      {COVEY_PYTHON, "-c",
       "import onnx.parser, sys; onnx.save(onnx.parser.parse_model(sys.argv[1]), sys.argv[2])",
       R"(<ir_version: 8, opset_import: ["": 17]>
                pair (float[N, 300] x, int64[N] n) => (float[N, 300] root, int64[N] same) {
                  root = Sqrt(x)
                  same = Identity(n)
                })",
       file});
  const auto real = element_type::float32;
  const auto whole = element_type::int64;
  const inference_server server(loopback(),
                                {"pair",
                                 {{"x", real, {free_axis, 300}}, {"n", whole, {free_axis}}},
                                 {{"root", real, {free_axis, 300}}, {"same", whole, {free_axis}}},
                                 [] { return true; },
                                 [&](tensors inputs) {
                                   std::vector<float> roots;
                                   for (const auto x : inputs[0].as<float>())
                                     roots.push_back(std::sqrt(x));
                                   return tensors{owning(real, inputs[0].shape, roots), inputs[1]};
                                 }});
  BOOST_TEST(output_of({COVEY_PYTHON, COVEY_STOCK_CLIENT,
                        fmt::format("127.0.0.1:{}", server.address().port), "pair", file}) ==
             "96 answers agree\n");
}

BOOST_AUTO_TEST_CASE(routes_name_the_one_model_and_its_one_version) {
  const inference_server server(loopback(), echo());
  call(server, get("/v2/models/echo/versions/1")).expect(200, R"("name":"x","shape":[-1,2])");
  call(server, get("/v2/models/echoes")).expect(404, R"(this server has \"echo\")");
  call(server, get("/v2/models/echo/versions/12/ready")).expect(404, "only version 1");
  call(server, get("/%ff%0a")).expect(404, R"({"error":)");
  call(server, get(infer_path)).expect(405, "Allow: POST");
  call(server, "hello\r\n\r\n").expect(400, R"({"error":)");
}

BOOST_AUTO_TEST_CASE(json_values_come_back_exactly_or_are_refused) {
  using enum element_type;
  struct sample {
    element_type type;
    const char *datatype, *held, *refused;
  };
  for (const auto& [type, datatype, held, refused] : std::vector<sample>{
           {int64, "INT64", "[9007199254740993,-9223372036854775808]", "[0,9223372036854775808]"},
           {uint64, "UINT64", "[0,18446744073709551615]", "[0,18446744073709551616]"},
           {uint32, "UINT32", "[0,4294967295]", "[0,-1]"},
           {int8, "INT8", "[-128,127]", "[0,128]"},
           {int32, "INT32", "[1,2]", "[0,1.5]"},
           {boolean, "BOOL", "[true,false]", "[true,2]"},
           {float32, "FP32", R"([0.1,"NaN"])", "[0,1e39]"},
           {float64, "FP64", R"(["-Infinity",1e+300])", "[0,null]"}}) {
    const inference_server server(loopback(), echo(type));
    call(server, post(input(datatype, "[1,2]", held))).expect(200, held);
    call(server, post(input(datatype, "[1,2]", refused))).expect(400, "entry 1 is");
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_request_is_told_what_was_expected) {
  const inference_server server(loopback(), echo());
  call(server, post(input("FP32", "[2,2]", "[[1,2],[3,4]]"))).expect(200, "[1,2,3,4]");
  const auto deep = std::string(100'000, '[') + std::string(100'000, ']');
  for (const auto& [body, part] : std::vector<std::pair<std::string, std::string>>{
           {input("FP32", "[1,3]", "[1,2,3]"), "expected FP32 [-1, 2], but got FP32 [1, 3]"},
           {input("INT8", "[1,2]", "[1,2]"), "expected FP32 [-1, 2], but got INT8 [1, 2]"},
           {input("FP32", "[2,2]", "[1,2,3]"), "list of 4 entries, but the data has 3"},
           {input("FP32", "[2,2]", "[[1,2,3],[4]]"), "list of 2 entries, but the data has 3"},
           {input("FP32", "[-1,2]", "[1,2]"), "negative"},
           {input("FP32", "[4611686018427387904,2]", "[]"), "too large"},
           {input("FP32", "[1,2]", deep), "nested deeper than 64"},
           {R"({"id":")" + std::string(5 << 20, 'a') + "\"}", "too much besides"},
           {R"({"inputs":[]})", "is missing; expected FP32 [-1, 2]"},
           {R"({"inputs":[{"name":"z"}]})", R"(no input \"z\"; it has \"x\")"},
           {R"({"inputs":[7]})", "expected an object"},
           {R"({"inputs":)", "not valid JSON"},
           {"", "not valid JSON"}})
    call(server, post(body)).expect(400, part);
}

BOOST_AUTO_TEST_CASE(binary_data_must_have_the_size_that_its_shape_calls_for) {
  const inference_server server(loopback(), echo(element_type::uint8));
  const auto binary = [](int size, const char* bytes) {
    const auto head = fmt::format(R"({{"inputs":[{{"name":"x","datatype":"UINT8","shape":[1,2],)"
                                  R"("parameters":{{"binary_data_size":{}}}}}]}})",
                                  size);
    return post(head + bytes, fmt::format("Inference-Header-Content-Length: {}\r\n", head.size()));
  };
  call(server, binary(2, "AB")).expect(200, "[65,66]");
  call(server, binary(3, "ABC")).expect(400, "calls for 2 bytes, but binary_data_size is 3");
  call(server, binary(2, "A")).expect(400, "the body has 1 left");
  call(server, binary(2, "ABC")).expect(400, "belong to no input");
  call(server, post("{}", "Inference-Header-Content-Length: 3\r\n")).expect(400, "has 2 bytes");
}

BOOST_AUTO_TEST_CASE(an_oversized_body_is_refused_however_it_is_sent) {
  auto settings = loopback();
  settings.http.max_body_bytes = 1000;
  const inference_server server(settings, echo());
  auto body = input("FP32", "[1,2]", "[1,2]");
  body.resize(1000, ' ');
  call(server, post(body)).expect(200, "[1,2]");
  call(server, post(body + ' ')).expect(413, "limit of 1000 bytes");
  call(server, post(std::string(16 << 20, ' '))).expect(413, "Connection: close");
  const auto start = fmt::format("POST {} HTTP/1.1\r\n", infer_path);
  call(server, start + "Content-Length: 99999999999\r\n\r\n").expect(413, "limit");
  call(server, start + "Transfer-Encoding: chunked\r\n\r\n3e9\r\n" + body + " \r\n")
      .expect(413, "limit");
  const auto deflated = output_of(
      {COVEY_PYTHON, "-c", "import os, zlib; os.write(1, zlib.compress(bytes(100_000)))"});
  BOOST_TEST(deflated.size() < 1000);
  call(server, post(deflated, "Content-Encoding: deflate\r\n")).expect(413, "limit");
  call(server, post(body, "Content-Encoding: gzip\r\n")).expect(400, "damaged");
  call(server, post(body, "Content-Encoding: zstd\r\n")).expect(415, "zstd");
}

BOOST_AUTO_TEST_CASE(a_full_queue_refuses_without_waiting_and_health_still_answers) {
  gate model;
  const inference_server server(loopback(), model.model());
  std::list<call> calls;
  while (calls.size() < 64) calls.emplace_back(server, good_request());
  wait_until("the queue is full", [&] { return model.waiting == 64; });
  call(server, good_request()).expect(429, "queue of 64");
  call(server, get("/v2/health/ready")).expect(200, "true");
  model.open = true;
  for (const auto& waiting : calls) waiting.expect(200, "[1,2]");
  call(server, good_request()).expect(200, "[1,2]");
}

BOOST_AUTO_TEST_CASE(stopping_lets_a_request_finish) {
  gate model;
  auto server = std::make_unique<inference_server>(loopback(), model.model());
  const call caller(*server, good_request());
  wait_until("the request arrives", [&] { return model.waiting == 1; });
  const auto stopping = std::async(std::launch::async, [&] { server.reset(); });
  BOOST_TEST((stopping.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout));
  model.open = true;
  caller.expect(200, "[1,2]");
}

BOOST_AUTO_TEST_CASE(the_models_state_decides_the_status) {
  std::atomic<bool> ready = false;
  auto model = echo();
  model.ready = [&] { return ready.load(); };
  model.infer = [](const tensors& inputs) -> tensors {
    if (inputs[0].shape[0] == 0) throw input_error("the batch is empty");
    throw std::runtime_error("a stage failed");
  };
  const inference_server server(loopback(), model);
  call(server, get("/v2/health/live")).expect(200, "true");
  call(server, get("/v2/health/ready")).expect(503, "not ready");
  call(server, good_request()).expect(503, "not ready");
  ready = true;
  call(server, good_request()).expect(500, "a stage failed");
  call(server, post(input("FP32", "[0,2]", "[]"))).expect(400, "the batch is empty");
}

BOOST_AUTO_TEST_CASE(all_but_health_needs_the_token) {
  auto settings = loopback();
  settings.http.token = "sesame";
  const inference_server server(settings, echo());
  call(server, get("/v2/health/live")).expect(200, "true");
  call(server, get("/v2/models/echo/ready")).expect(200, "true");
  call(server, good_request()).expect(401, "WWW-Authenticate: Bearer");
  for (const std::string wrong : {"Bearer", "Bearer sesam", "Bearer sesame2", "Basic sesame"})
    call(server, get("/v2", "Authorization: " + wrong + "\r\n")).expect(401, "token");
  call(server, get("/v2", "Authorization: Bearer sesame\r\n")).expect(200, "covey");
}

BOOST_AUTO_TEST_CASE(listening_beyond_loopback_needs_a_token) {
  BOOST_CHECK_EXCEPTION(
      inference_server(listening_at({"0.0.0.0", 0}), echo()), input_error,
      [](auto& error) { return std::string_view(error.what()).ends_with("COVEY_TOKEN"); });
}

BOOST_AUTO_TEST_CASE(strangers_can_neither_fill_the_memory_nor_lock_callers_out) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  auto settings = loopback();
  settings.http.token = "sesame";
  gate model;
  const inference_server server(settings, model.model());
  const auto request = post(input("FP32", "[1,2]", "[1,2]"), "Authorization: Bearer sesame\r\n");
  const call under_way(server, request);
  wait_until("the request arrives", [&] { return model.waiting == 1; });

  for (const auto* start : {"GET /", "GET / HTTP/1.1\r\nName: "})
    BOOST_TEST(call(server, start).refuses(64 << 20));
  std::list<call> crowd;
  while (crowd.size() < 1100) crowd.emplace_back(server, "GET");
  model.open = true;
  call(server, request).expect(200, "[1,2]");
  under_way.expect(200, "[1,2]");
}

BOOST_AUTO_TEST_CASE(a_port_that_is_taken_is_an_error) {
  const inference_server first(loopback(), echo());
  BOOST_CHECK_EXCEPTION(
      inference_server(listening_at(first.address()), echo()), input_error,
      [](auto& error) { return std::string_view(error.what()).ends_with("in use"); });
}

BOOST_AUTO_TEST_CASE(a_certificate_and_its_key_turn_on_https) {
  const scratch_folder folder;
  auto settings = loopback();
  settings.http.certificate = folder / "certificate.pem";
  BOOST_CHECK_THROW(inference_server(settings, echo()), input_error);
  settings.http.key = folder / "key.pem";
  BOOST_CHECK_THROW(inference_server(settings, echo()), input_error);
  output_of({"/usr/bin/env", "openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
             "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", settings.http.key,
             "-out", settings.http.certificate});
  const inference_server server(settings, echo());
  constexpr auto client = R"(
import http.client, ssl, sys
trust = ssl.create_default_context(cafile=sys.argv[2])
server = http.client.HTTPSConnection("127.0.0.1", int(sys.argv[1]), context=trust)
server.request("GET", "/v2/health/live")
print(server.getresponse().read().decode(), end="")
server.request("POST", "/v2/health/live", bytes(16 << 20))
assert server.getresponse().status == 405)";
  BOOST_TEST(output_of({COVEY_PYTHON, "-c", client, std::to_string(server.address().port),
                        settings.http.certificate}) == R"({"live":true})");
}
