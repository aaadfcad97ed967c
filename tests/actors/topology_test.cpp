#include "actors/cluster/topology.hpp"

#include <boost/test/unit_test.hpp>

namespace covey {
namespace {

struct two_nodes {
  topology cluster{.nodes = {{.name = "shed"}, {.name = "gate"}}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(topologies, two_nodes)

BOOST_AUTO_TEST_CASE(a_plain_cluster_has_no_limits) {
  const auto limits = cluster.limits("shed", coordinator_name);
  BOOST_TEST(limits.interface_bytes_per_second == 0);
  BOOST_TEST(limits.send_bytes_per_second == 0);
  BOOST_TEST(limits.receive_latency.count() == 0);
  BOOST_TEST(!cluster.emulated());
}

BOOST_AUTO_TEST_CASE(a_nodes_own_rate_replaces_the_networks_even_when_higher) {
  cluster.bytes_per_second = 100;
  cluster.nodes[0].bytes_per_second = 500;
  BOOST_TEST(cluster.limits("shed", "gate").interface_bytes_per_second == 500);
  BOOST_TEST(cluster.limits("gate", "shed").interface_bytes_per_second == 100);
  BOOST_TEST(cluster.limits(coordinator_name, "shed").interface_bytes_per_second == 100);
}

BOOST_AUTO_TEST_CASE(a_sender_is_held_to_the_slowest_part_of_the_way) {
  cluster.nodes[1].bytes_per_second = 300;
  BOOST_TEST(cluster.limits("shed", "gate").send_bytes_per_second == 300);
  cluster.nodes[0].bytes_per_second = 200;
  BOOST_TEST(cluster.limits("shed", "gate").send_bytes_per_second == 200);
  cluster.pairs = {{"shed", "gate", 100}};
  BOOST_TEST(cluster.limits("shed", "gate").send_bytes_per_second == 100);
  BOOST_TEST(cluster.limits("shed", coordinator_name).send_bytes_per_second == 200);
}

BOOST_AUTO_TEST_CASE(a_pair_holds_both_ways_and_for_nobody_else) {
  cluster.latency = seconds(1);
  cluster.pairs = {{"shed", "gate", 100, seconds(2)}};
  BOOST_TEST(cluster.limits("gate", "shed").send_bytes_per_second == 100);
  BOOST_TEST(cluster.limits("gate", "shed").receive_latency.count() == 2);
  BOOST_TEST(cluster.limits("shed", "gate").receive_latency.count() == 2);
  BOOST_TEST(cluster.limits("shed", coordinator_name).receive_latency.count() == 1);
}

BOOST_AUTO_TEST_CASE(each_listed_direction_paces_its_sender_and_delays_its_receiver) {
  cluster.pairs = {{"shed", "gate", 100, seconds(2)}, {"gate", "shed", 700, seconds(3)}};
  BOOST_TEST(cluster.limits("shed", "gate").send_bytes_per_second == 100);
  BOOST_TEST(cluster.limits("gate", "shed").receive_latency.count() == 2);
  BOOST_TEST(cluster.limits("gate", "shed").send_bytes_per_second == 700);
  BOOST_TEST(cluster.limits("shed", "gate").receive_latency.count() == 3);
}

BOOST_AUTO_TEST_CASE(any_one_limit_makes_the_cluster_emulated) {
  BOOST_TEST(topology{.bytes_per_second = 1}.emulated());
  BOOST_TEST(topology{.latency = seconds(1)}.emulated());
  cluster.nodes[1].bytes_per_second = 1;
  BOOST_TEST(cluster.emulated());
  cluster.nodes[1].bytes_per_second.reset();
  cluster.pairs = {{"shed", "gate", 1}};
  BOOST_TEST(cluster.emulated());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
