#include "actors/net/emulation.hpp"

#include <boost/test/unit_test.hpp>

namespace covey {
namespace {

// A full Ethernet frame of 1,514 bytes carries 1,448 of a TCP stream.
constexpr std::size_t packet = 1448;
constexpr double packet_a_second = 1514;

instant at(double time) { return instant(seconds(time)); }
double time_of(instant time) { return time.time_since_epoch().count(); }

struct one_node {
  link_emulation link(double interface_rate, double send_rate, double latency = 0) const {
    return {{interface_rate, send_rate, seconds(latency)}, interface};
  }

  std::shared_ptr<network_interface> interface = std::make_shared<network_interface>();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(emulation, one_node, *boost::unit_test::tolerance(1e-9))

BOOST_AUTO_TEST_CASE(without_limits_nothing_waits) {
  link_emulation plain;
  BOOST_TEST(time_of(plain.depart(1 << 20, at(99), at(100))) == 100.0);
  BOOST_TEST(time_of(plain.arrive(1 << 20, at(100))) == 100.0);
}

BOOST_AUTO_TEST_CASE(chunks_leave_one_after_another_at_the_rate_of_the_wire) {
  auto out = link(0, packet_a_second);
  BOOST_TEST(time_of(out.depart(3 * packet, at(100), at(100))) == 103.0);
  BOOST_TEST(time_of(out.depart(2 * packet, at(100), at(100))) == 105.0);
}

BOOST_AUTO_TEST_CASE(a_tiny_chunk_pays_for_a_whole_packets_headers) {
  BOOST_TEST(time_of(link(0, 100).depart(34, at(100), at(100))) == 101.0);
}

BOOST_AUTO_TEST_CASE(an_idle_link_saves_up_no_burst) {
  auto out = link(packet_a_second, packet_a_second);
  out.depart(packet, at(100), at(100));
  BOOST_TEST(time_of(out.depart(packet, at(200), at(200))) == 201.0);
}

BOOST_AUTO_TEST_CASE(a_late_timer_costs_no_bandwidth_but_a_stall_does) {
  auto out = link(0, packet_a_second);
  out.depart(packet, at(100), at(100));
  BOOST_TEST(time_of(out.depart(packet, at(100), at(101.005))) == 102.0);
  BOOST_TEST(time_of(out.depart(packet, at(100), at(110))) > 110.9);
}

BOOST_AUTO_TEST_CASE(the_links_of_a_node_share_its_egress) {
  for (const double due : {101, 102, 103}) {
    auto out = link(packet_a_second, packet_a_second);
    BOOST_TEST(time_of(out.depart(packet, at(100), at(100))) == due);
  }
}

BOOST_AUTO_TEST_CASE(a_slow_peer_does_not_hold_up_the_interface) {
  auto slow = link(packet_a_second, packet_a_second / 10);
  auto fast = link(packet_a_second, packet_a_second);
  BOOST_TEST(time_of(slow.depart(packet, at(100), at(100))) == 110.0);
  BOOST_TEST(time_of(fast.depart(packet, at(100), at(100))) == 102.0);
}

BOOST_AUTO_TEST_CASE(senders_at_once_queue_for_the_ingress_and_then_take_the_latency) {
  for (const double due : {100.25, 101.25, 102.25}) {
    BOOST_TEST(time_of(link(packet_a_second, 0, 0.25).arrive(packet, at(100))) == due);
  }
}

BOOST_AUTO_TEST_CASE(a_lone_paced_sender_is_not_charged_twice) {
  auto in = link(packet_a_second, 0);
  for (const double time : {100, 101, 102}) {
    BOOST_TEST(time_of(in.arrive(packet, at(time))) == time);
  }
}

BOOST_AUTO_TEST_CASE(sending_does_not_delay_receiving) {
  auto both = link(packet_a_second, packet_a_second);
  both.depart(50 * packet, at(100), at(100));
  BOOST_TEST(time_of(both.arrive(packet, at(100))) == 100.0);
}

BOOST_AUTO_TEST_CASE(links_get_unequal_chunks_of_about_two_milliseconds_and_at_most_64_kib) {
  for (const auto bytes : {6500U, 3500U, 5000U}) BOOST_TEST(link(0, 2.5e6).chunk_bytes() == bytes);
  BOOST_TEST(link(0, 1e9).chunk_bytes() <= 65'536U);
  BOOST_TEST(link(0, 1250).chunk_bytes() >= packet);
  BOOST_TEST(link(0, 0).chunk_bytes() == 65'536U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
