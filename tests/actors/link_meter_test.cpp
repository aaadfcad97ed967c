#include "actors/net/link_meter.hpp"

#include <boost/test/unit_test.hpp>

namespace covey {

BOOST_AUTO_TEST_CASE(bandwidth_leaves_out_latency_idle_time_and_the_peers_clock) {
  // The peer's clock is 1,000 s ahead, the way takes 2 s, and the link carries 50 bytes a second.
  const auto at = [](double time) { return instant(seconds(time)); };
  link_meter meter({}, {});
  meter.note_peer_clock(at(1000), at(2));
  meter.note_peer_clock(at(1001), at(8));  // Held up on the way.
  meter.note_transfer({at(1010)}, 100, at(14));
  meter.note_transfer({at(1010)}, 200, at(18));
  meter.note_transfer({at(1050), {7, seconds(1)}}, 50, at(53));
  BOOST_TEST(meter.sample().pulled.bytes == 350.0);
  BOOST_TEST(meter.sample().pulled.time.count() == 7.0);
  BOOST_TEST(meter.sample().pushed.bytes == 7.0);
}

}  // namespace covey
