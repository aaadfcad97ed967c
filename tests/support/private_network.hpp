#pragma once

#include <boost/test/unit_test.hpp>

#include <string>

#include "tests/support/process.hpp"

namespace covey::testing {

/// A network namespace with its own loopback. It has no name and is held by a child process, so
/// that nothing of it outlives the test, however that ends.
class private_network {
public:
  private_network() { holder_.await_line("ready"); }

  /// Goes before a command that is to run inside.
  words enter() const { return {"nsenter", "--net", "--target", std::to_string(holder_.id())}; }

  std::string shell(const std::string& script) const {
    return output_of(enter() + words{"sh", "-ec", script});
  }

  /// Lays a cable between the two, and gives each end its address.
  void connect(const std::string& address, const private_network& other,
               const std::string& other_address) const {
    shell("ip link add cable type veth peer name cable netns " +
          std::to_string(other.holder_.id()));
    shell("ip address add " + address + "/24 dev cable; ip link set cable up");
    other.shell("ip address add " + other_address + "/24 dev cable; ip link set cable up");
  }

private:
  process holder_{
      {"unshare", "--net", "sh", "-ec", "ip link set lo up; echo ready >&2; exec sleep infinity"}};
};

/// A precondition for tests that use `private_network`.
inline boost::test_tools::assertion_result can_make_networks(boost::unit_test::test_unit_id test) {
  if (process({"unshare", "--net", "true"}).wait() == 0) return true;
  BOOST_TEST_MESSAGE("Skipped, since only root can make a network namespace: "
                     << boost::unit_test::framework::get(test, boost::unit_test::TUT_ANY).p_name);
  return false;
}

}  // namespace covey::testing
