#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmath>

#include "tests/end_to_end/trial.hpp"
#include "tests/support/private_network.hpp"

namespace covey::testing {
namespace {

using boost::unit_test::precondition;

constexpr auto last_joins = "node=[{count=2}, {name='shed', launch='join'}]";

class loopback_socket {
public:
  loopback_socket() = default;
  loopback_socket(const loopback_socket&) = delete;
  ~loopback_socket() { close(descriptor_); }

  /// Holds a free port without listening: dials are refused, and covey can still listen there.
  std::string reserve_address() {
    const int yes = 1;
    setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    socklen_t size = sizeof address_;
    BOOST_TEST_REQUIRE(bind(descriptor_, generic(), size) == 0);
    getsockname(descriptor_, generic(), &size);
    return "127.0.0.1:" + std::to_string(ntohs(address_.sin_port));
  }

private:
  sockaddr* generic() { return reinterpret_cast<sockaddr*>(&address_); }

  int descriptor_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

double kernel_counter(const private_network& network, const std::string& name) {
  const auto table = network.shell("nstat --ignore --noupdate --zeros " + name);
  return std::stod(table.substr(table.find(name) + name.size()));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(clusters, trial)

BOOST_AUTO_TEST_CASE(the_model_is_the_same_inline_as_processes_and_on_more_servers) {
  for (const auto* strategy : {"strategy.lag=0", "strategy.lag=7", "strategy.name=sync"}) {
    BOOST_TEST_INFO_SCOPE(strategy);
    const auto expected = model_hash({strategy});
    BOOST_TEST(model_hash({strategy, "cluster.launch=process"}) == expected);
    BOOST_TEST(model_hash({strategy, "cluster.launch=process", "strategy.servers=2"}) == expected);
  }
}

BOOST_AUTO_TEST_CASE(the_model_is_the_same_when_nodes_join_from_another_network,
                     *precondition(can_make_networks)) {
  const private_network home;
  const private_network away;
  home.connect("10.0.0.1", away, "10.0.0.2");
  auto run = start({"cluster.listen=10.0.0.1:0", "cluster.insecure=true", "strategy.servers=2",
                    "node=[{launch='process'}, {launch='join', count=2}]"},
                   home.enter());
  auto second = join(run.await_address(), {}, away.enter());
  auto third = join(run.await_address(), {}, away.enter());
  BOOST_TEST(run.finish().at("model_sha256") == model_hash());
  BOOST_TEST(contains(run.errors(), "joined from 10.0.0.2"));
  BOOST_TEST(second.wait() == 0);
  BOOST_TEST(third.wait() == 0);
}

BOOST_AUTO_TEST_CASE(wire_bytes_agree_with_the_kernels_count, *precondition(can_make_networks)) {
  for (const auto* servers : {"strategy.servers=1", "strategy.servers=2"}) {
    const private_network network;
    // Tail loss probes would send some bytes twice. A container may forbid the setting.
    network.shell("echo 0 > /proc/sys/net/ipv4/tcp_early_retrans || true");
    const auto summary =
        start({servers, "cluster.launch=process", "stop.steps=600", "strategy.max_round=20"},
              network.enter())
            .finish();
    constexpr double headers = 20 + 32;  // IP, and TCP with timestamps.
    const double carried = kernel_counter(network, "IpExtInOctets") -
                           headers * kernel_counter(network, "IpInReceives");
    const double wire = summary.at("bytes").at("wire");
    BOOST_TEST_MESSAGE(servers << ": kernel " << std::lround(carried) << ", " << summary["bytes"]);
    BOOST_TEST(wire == carried, boost::test_tools::tolerance(0.01));
  }
}

BOOST_AUTO_TEST_CASE(one_worker_learns) {
  const auto summary = train({"cluster.workers=1", "cluster.launch=process"});
  BOOST_TEST(summary.at("workers") == 1);
  BOOST_TEST(summary.at("accuracy") > 0.95);
}

BOOST_AUTO_TEST_CASE(sixty_inline_workers_learn) {
  const auto summary = train({"cluster.workers=60"});
  BOOST_TEST(summary.at("workers") == 60);
  BOOST_TEST(summary.at("accuracy") > 0.95);
}

BOOST_AUTO_TEST_CASE(nodes_learn_together_from_data_that_only_each_of_them_has) {
  write_stripes(folder / "upper", "train", 200, 0, 1);
  write_stripes(folder / "lower", "train", 200, 2, 3);
  job = folder.write("own.toml", R"(
    model = {source = "mlp", hidden = [16]}
    data = {test = "data", batch = 8}
    optimizer = {rate = 0.01}
    stop = {steps = 300}
    node = [{name = "gate", data = "upper"}, {name = "shed", launch = "join"}])");
  auto run = start();
  auto shed = join(run.await_address(), {"--name", "shed", "--data", folder / "lower"});
  BOOST_TEST(run.finish().at("accuracy") > 0.95);
  BOOST_TEST(shed.wait() == 0);
}

BOOST_AUTO_TEST_CASE(an_emulated_network_is_labelled_and_leaves_the_model_as_it_is) {
  const auto plain = train({"strategy.lag=4"});
  auto run = start({"strategy.lag=4", "network.bandwidth=20Mbit", "network.latency=3ms"});
  const auto emulated = run.finish();
  BOOST_TEST(plain.at("emulated") == false);
  BOOST_TEST(emulated.at("emulated") == true);
  BOOST_TEST(contains(run.errors(), "(emulated)"));
  BOOST_TEST(emulated.at("model_sha256") == plain.at("model_sha256"));
}

BOOST_AUTO_TEST_CASE(automatic_lag_is_zero_on_one_machine_unless_latency_is_emulated) {
  BOOST_TEST(train({"cluster.launch=process"}).at("lag") == 0);
  BOOST_TEST(train({"network.latency=5ms"}).at("lag") > 0);
}

BOOST_AUTO_TEST_CASE(a_node_may_start_before_its_coordinator) {
  loopback_socket port;
  const auto address = port.reserve_address();
  auto node = join(address);
  node.await_line("trying again");
  BOOST_TEST(model_hash({last_joins, "cluster.listen=" + address}) == model_hash());
  BOOST_TEST(node.wait() == 0);
}

BOOST_AUTO_TEST_CASE(a_node_with_a_wrong_name_is_told_the_right_one_and_the_run_goes_on) {
  auto run = start({last_joins});
  auto wrong = join(run.await_address(), {"--name", "shack"});
  BOOST_TEST(wrong.wait() == 2);
  BOOST_TEST(contains(wrong.errors(), "no node \"shack\"; it is waiting for shed"));
  auto right = join(run.await_address(), {"--name", "shed"});
  BOOST_TEST(run.finish().at("steps") == 60);
}

BOOST_AUTO_TEST_CASE(a_second_node_of_one_name_is_refused) {
  auto run = start({"cluster.launch=join"});
  auto first = join(run.await_address(), {"--name", "worker-1"});
  run.await_line("\"worker-1\" joined");
  auto second = join(run.await_address(), {"--name", "worker-1"});
  BOOST_TEST(second.wait() == 2);
  BOOST_TEST(contains(second.errors(), "has joined already"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
