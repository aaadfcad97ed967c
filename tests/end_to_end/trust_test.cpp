#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <deque>
#include <random>
#include <set>

#include "tests/end_to_end/trial.hpp"

namespace covey::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

constexpr auto shed_joins = "node=[{}, {launch='process'}, {name='shed', launch='join'}]";

/// A socket of the test's own, on loopback.
class wire {
public:
  explicit wire(int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
      : descriptor_(descriptor) {}
  explicit wire(const std::string& address) : wire() {
    address_.sin_port = htons(std::stoi(address.substr(address.find(':') + 1)));
    BOOST_TEST_REQUIRE(connect(descriptor_, generic(), sizeof address_) == 0);
  }
  wire(const wire&) = delete;
  ~wire() { close(descriptor_); }

  std::string listen() {
    socklen_t size = sizeof address_;
    BOOST_TEST_REQUIRE((bind(descriptor_, generic(), size) == 0 && ::listen(descriptor_, 1) == 0));
    getsockname(descriptor_, generic(), &size);
    return fmt::format("127.0.0.1:{}", ntohs(address_.sin_port));
  }
  wire accept() const { return wire(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC)); }

  /// The peer may hang up at any point.
  void say(std::string_view bytes) const {
    send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  std::string line() const {
    std::string text;
    for (char byte = 0; byte != '\n' && recv(descriptor_, &byte, 1, 0) == 1;) text += byte;
    return text;
  }

  bool was_hung_up() const {
    std::array<char, 4096> ignored{};
    const auto count = recv(descriptor_, ignored.data(), ignored.size(), MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN);
  }

private:
  sockaddr* generic() { return reinterpret_cast<sockaddr*>(&address_); }

  int descriptor_;
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

std::string opening_line() {
  wire listener;
  const auto node = trial::join(listener.listen());
  return listener.accept().line();
}

/// What strangers say. Some of them know how a link opens.
std::vector<std::string> nonsense() {
  std::mt19937 random(1);
  const auto noise = [&](std::size_t size) {
    std::string bytes(size, 0);
    for (auto& each : bytes) each = static_cast<char>(random());
    return bytes;
  };
  const auto line = opening_line();
  std::string endless_message;
  for (int count = 0; count < 64; ++count) endless_message += "\0\0\4\0"s + noise(1 << 16);
  std::vector<std::string> all{
      noise(1 << 20), "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "\xff\xff\xff\xff",
      "\x16\x03\x01\x00\x04\x01\xff\xff\xff"s,  // TLS, claiming 16 MB.
      line + "\xff\xff\xff\xff", line + endless_message, line + std::string(1 << 20, 0),
      // Cap'n Proto, with a segment that claims 4 GB.
      line + "\x2a\0\0\0\xff\0\0\0\0\0\0\0\x20\0"s};
  for (const char header : {'\x82', '\x83', '\x82', '\x83'}) {
    all.push_back(line + header + "\0\0\0"s + noise(32));
  }
  return all;
}

#ifdef __SANITIZE_ADDRESS__
constexpr bool memory_is_plain = false;  // The sanitizer reserves terabytes, and frees late.
#else
constexpr bool memory_is_plain = true;
#endif

long peak_megabytes(const process& program) {
  const auto status = read_file(fmt::format("/proc/{}/status", program.id()));
  return std::stol(status.substr(status.find("VmHWM:") + 6)) / 1024;
}

struct certified : trial {
  certified() { output_of({program(), "certs", certs, "shed", "gate"}); }

  /// OpenSSL's own client, which says `bytes` and waits to be hung up on.
  void speak_tls(const std::string& address, const words& options, std::string_view bytes) const {
    process(words{"sh", "-c", R"(exec openssl s_client -quiet -nocommands "$@" < "$0")",
                  folder.write("said", bytes), "-connect", address} +
            options)
        .wait();
  }

  static void check_refused(const std::string& address, const words& options,
                            std::string_view reason) {
    auto node = join(address, options);
    BOOST_TEST(node.wait() == 2);
    BOOST_TEST(contains(node.errors(), reason));
  }

  fs::path certs = folder / "certs";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(trust, certified)

BOOST_AUTO_TEST_CASE(each_folder_holds_one_private_key_and_a_certificate_that_openssl_accepts) {
  std::set<std::string> keys;
  for (const auto& entry : fs::recursive_directory_iterator(certs)) {
    if (!entry.is_regular_file() || !contains(read_file(entry), "PRIVATE KEY")) continue;
    BOOST_TEST((entry.status().permissions() == fs::perms(0600)), entry.path());
    keys.insert(read_file(entry));
    keys.insert(entry.path().parent_path());
  }
  BOOST_TEST(keys.size() == 2 * 4U);
  BOOST_TEST(contains(output_of({"openssl", "verify", "-x509_strict", "-CAfile",
                                 certs / "gate/authority.crt", certs / "shed/node.crt"}),
                      "OK"));
}

BOOST_AUTO_TEST_CASE(certs_adds_names_under_the_same_authority_and_overwrites_nothing) {
  const auto before = read_file(certs / "shed/node.key");
  output_of({program(), "certs", certs, "shed", "barn"});
  BOOST_TEST(read_file(certs / "shed/node.key") == before);
  BOOST_TEST(read_file(certs / "barn/authority.crt") == read_file(certs / "gate/authority.crt"));
}

BOOST_AUTO_TEST_CASE(nodes_without_the_right_certificate_are_refused_and_the_run_is_undisturbed) {
  output_of({program(), "certs", folder / "foreign", "shed"});
  fs::copy(certs / "shed", folder / "expired");
  output_of({"openssl", "x509", "-new", "-subj", "/CN=shed", "-key", certs / "shed/node.key",
             "-out", folder / "expired/node.crt"});
  output_of({"openssl", "x509", "-in", folder / "expired/node.crt", "-days", "-1", "-CA",
             certs / "authority/authority.crt", "-CAkey", certs / "authority/authority.key", "-out",
             folder / "expired/node.crt"});
  auto run = start({shed_joins, "cluster.tls=" + certs.string(), "strategy.servers=2"});
  const auto address = run.await_address();

  speak_tls(address, {}, "");
  run.await_line("refused a connection from 127.0.0.1: it has no certificate");
  speak_tls(address,
            {"-cert", folder / "foreign/shed/node.crt", "-key", folder / "foreign/shed/node.key"},
            "");
  run.await_line("its certificate is from another authority");
  speak_tls(address, {"-tls1_2", "-cert", certs / "shed/node.crt", "-key", certs / "shed/node.key"},
            "");
  run.await_line("it does not speak TLS 1.3");
  check_refused(address, {"--tls", folder / "foreign/shed"}, "from another authority");
  check_refused(address, {"--tls", folder / "expired"}, "this end's certificate has expired");
  run.await_line("its certificate has expired");
  check_refused(address, {}, "it requires TLS");
  run.await_line("it speaks plain text");
  check_refused(address, {"--tls", certs / "gate", "--name", "shed"},
                R"(its certificate is for "gate", not for "shed")");
  check_refused(address, {"--tls", certs / "gate"}, R"(the job has no node "gate")");

  auto shed = join(address, {"--tls", certs / "shed"});
  BOOST_TEST(run.finish().at("model_sha256") == model_hash());
  BOOST_TEST(shed.wait() == 0);
}

BOOST_AUTO_TEST_CASE(a_job_with_a_nodes_certificate_is_refused) {
  auto run = start({"cluster.tls=" + (certs / "shed").string()});
  BOOST_TEST(run.wait() == 2);
  BOOST_TEST(contains(run.errors(), R"(is that of node "shed")"));
}

BOOST_AUTO_TEST_CASE(a_version_mismatch_names_both_versions_at_both_ends) {
  auto own = output_of({program(), "--version"});
  own.pop_back();
  const auto both = "it is covey 9.8.7 (protocol 999), and this is " + own;
  auto run = start({shed_joins});
  const wire newer_node(run.await_address());
  newer_node.say("covey 9.8.7 protocol 999 and more\n");
  BOOST_TEST(contains(newer_node.line(), own));
  run.await_line(both);

  wire listener;
  auto node = join(listener.listen());
  const auto newer_coordinator = listener.accept();
  newer_coordinator.say("covey 9.8.7 protocol 999 and more\n");
  BOOST_TEST(node.wait() == 2);
  BOOST_TEST(contains(node.errors(), both));
}

BOOST_AUTO_TEST_CASE(listening_beyond_loopback_without_tls_is_refused) {
  auto run = start({"cluster.listen=0.0.0.0:0"});
  BOOST_TEST(run.wait() == 2);
  BOOST_TEST(contains(run.errors(), "cluster.insecure = true"));
}

BOOST_AUTO_TEST_CASE(a_joined_node_reads_no_path_that_only_its_coordinator_named) {
  auto run = start({shed_joins});
  BOOST_TEST(contains(run.await_line("Waiting for: "), "--allow " + (folder / "data").string()));
  process node({program(), "node", "--join", run.await_address(), "--allow", certs});
  BOOST_TEST(node.wait() == 2);
  BOOST_TEST(contains(node.errors(), "its operator has not allowed"));
  run.await_line("its operator has not allowed");
}

BOOST_AUTO_TEST_CASE(a_joined_node_writes_only_where_its_operator_said) {
  auto run = start({"node=[{name='shed', launch='join'}]", "cluster.workers=1",
                    "checkpoint.every=20", "strategy.max_round=10"});
  auto node = join(run.await_address(), {"--state", folder / "state"});
  run.finish();
  BOOST_TEST(!fs::is_empty(folder / "state"));
  for (const auto& file : fs::recursive_directory_iterator(run.out())) {
    BOOST_TEST(file.path().extension() != ".state");
  }
}

BOOST_AUTO_TEST_CASE(strangers_neither_end_nor_stall_a_run_nor_grow_its_memory) {
  const auto sayings = nonsense();
  for (const bool tls : {false, true}) {
    BOOST_TEST_INFO_SCOPE("TLS " << tls);
    auto run = start(words{"node=[{name='shed', launch='join', slowdown=100}]", "cluster.workers=1",
                           "stop.steps=1000000000", "strategy.max_round=10", "cluster.timeout=3"} +
                         (tls ? words{"cluster.tls=" + certs.string()} : words{}),
                     memory_is_plain ? words{"prlimit", "--data=500000000"} : words{});
    const auto address = run.await_address();
    std::deque<wire> crowd;
    const auto flood = [&] {
      for (int count = 0; count < 600; ++count) {
        crowd.emplace_back(address).say(count % 2 == 0 ? "" : tls ? "\x16" : "c");
        if (crowd.size() > 600) crowd.pop_front();
      }
    };
    flood();
    auto shed = join(address, tls ? words{"--tls", certs / "shed"} : words{});
    run.await_evaluation();

    const auto peak = peak_megabytes(run);
    for (int count = 0; count < 3; ++count) flood();
    for (const auto& bytes : sayings) {
      crowd.emplace_back(address).say(bytes);
      // Certified, so that the nonsense gets past TLS.
      if (tls && bytes.starts_with("covey")) {
        speak_tls(address, {"-cert", certs / "gate/node.crt", "-key", certs / "gate/node.key"},
                  bytes);
      }
    }
    for (const auto& each : crowd) wait_until("a hang-up", [&] { return each.was_hung_up(); });
    BOOST_TEST_MESSAGE("Peak memory went from " << peak << " to " << peak_megabytes(run) << " MB");
    if (memory_is_plain) BOOST_TEST(peak_megabytes(run) - peak < 20);

    const auto logged = fs::file_size(run.out() / "metrics.jsonl");
    wait_until("another round",
               [&] { return fs::file_size(run.out() / "metrics.jsonl") > logged; });
    kill(run.id(), SIGINT);
    run.finish(128 + SIGINT);
    BOOST_TEST(shed.wait() == 0);
    BOOST_TEST(!contains(shed.errors(), "lost the coordinator"));
  }
}

BOOST_AUTO_TEST_CASE(a_node_learns_the_timeout_gives_up_a_frozen_coordinator_and_returns) {
  auto run = start({"cluster.launch=join", "cluster.workers=2", "cluster.timeout=1.5"});
  auto first = join(run.await_address(), {"--name", "worker-1"});
  run.await_line("\"worker-1\" joined");
  kill(run.id(), SIGSTOP);
  first.await_line("silent for");
  kill(run.id(), SIGCONT);
  auto second = join(run.await_address(), {"--name", "worker-2"});
  BOOST_TEST(contains(first.errors(), "silent for 1.5 s; dialling again"));
  BOOST_TEST(run.finish().at("steps") == 60);
}

BOOST_AUTO_TEST_CASE(a_transfer_that_takes_longer_than_the_timeout_is_not_taken_for_death) {
  // At this rate a single chunk is under way for three seconds.
  auto run =
      start({"cluster.workers=1", "cluster.timeout=1", "stop.steps=1", "strategy.name=fedavg",
             ("link=[{from='worker-1', to='coordinator', bandwidth='10kbit'}, "
              "{from='coordinator', to='worker-1', bandwidth='1Gbit'}]")});
  BOOST_TEST(run.finish().at("seconds") > 3);
  BOOST_TEST(!contains(run.errors(), "silent"));
}

BOOST_AUTO_TEST_CASE(a_node_that_stays_serves_one_job_after_another) {
  auto first = start({shed_joins});
  const auto address = first.await_address();
  auto node = join(address, {"--stay"});
  const auto hash = first.finish().at("model_sha256");
  BOOST_TEST(model_hash({shed_joins, "cluster.listen=" + address}) == hash.get<std::string>());
  BOOST_TEST(!node.ended());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
