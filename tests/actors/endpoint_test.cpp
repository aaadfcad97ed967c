#include "actors/net/endpoint.hpp"

#include <boost/test/unit_test.hpp>

#include "core/error.hpp"

namespace covey {

BOOST_AUTO_TEST_SUITE(endpoints)

BOOST_AUTO_TEST_CASE(an_address_splits_into_host_and_port) {
  BOOST_TEST(parse_endpoint("shed.local:65535").host == "shed.local");
  BOOST_TEST(parse_endpoint("shed.local:65535").port == 65535);
  BOOST_TEST(parse_endpoint("[::1]:7000").host == "::1");
  BOOST_TEST(parse_endpoint("[::1]:7000").port == 7000);
}

BOOST_AUTO_TEST_CASE(an_address_prints_as_it_was_written) {
  for (const std::string text : {"192.168.1.5:7000", "localhost:0", "[fe80::1%eth0]:80"}) {
    BOOST_TEST(to_string(parse_endpoint(text)) == text);
  }
}

BOOST_AUTO_TEST_CASE(what_is_not_a_host_and_a_port_is_refused) {
  for (const auto* text :
       {"", "shed", "shed:", ":7000", "[]:7000", "shed:65536", "shed:-1", "shed:70x", "[::1]"}) {
    BOOST_TEST_INFO(text);
    BOOST_CHECK_THROW(parse_endpoint(text), input_error);
  }
}

BOOST_AUTO_TEST_CASE(an_ipv6_address_without_a_port_is_not_cut_at_its_last_group) {
  BOOST_CHECK_THROW(parse_endpoint("2001:db8::5:7"), input_error);
}

BOOST_AUTO_TEST_CASE(only_this_machines_own_addresses_are_loopback) {
  for (const auto* host : {"127.0.0.1", "127.8.9.1", "::1", "::ffff:127.0.0.1", "localhost"}) {
    BOOST_TEST(is_loopback(host), host);
  }
  for (const auto* host :
       {"0.0.0.0", "::", "::12", "10.127.0.1", "localhost.example", "127.example"}) {
    BOOST_TEST(!is_loopback(host), host);
  }
}

BOOST_AUTO_TEST_CASE(only_the_zero_addresses_are_wildcards) {
  BOOST_TEST((is_wildcard("0.0.0.0") && is_wildcard("::")));
  BOOST_TEST((!is_wildcard("10.0.0.0") && !is_wildcard("::1")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
