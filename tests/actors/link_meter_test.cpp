#include "actors/net/link_meter.hpp"

#include <boost/test/unit_test.hpp>

namespace covey {

BOOST_AUTO_TEST_CASE(bandwidth_leaves_out_latency_idle_time_and_the_peers_clock) {
  // The peer's clock is 1,000 s ahead, the way takes 2 s, and the link carries 50 bytes a second.
  const auto at = [](double time) { return instant(seconds(time)); };
  link_meter meter({}, {});
  meter.note_peer_clock(at(1000), at(2));
  meter.note_peer_clock(at(1001), at(8));  // Held up on the way.
  meter.note_message(model_blocks{.stamp = {at(1010)}}, 100, at(14));
  meter.note_message(model_blocks{.stamp = {at(1010)}}, 200, at(18));
  meter.note_message(update_blocks{.stamp = {at(1050), {7, seconds(1)}}}, 50, at(53));
  BOOST_TEST(meter.sample().pulled.bytes == 350.0);
  BOOST_TEST(meter.sample().pulled.time.count() == 7.0);
  BOOST_TEST(meter.sample().pushed.bytes == 7.0);
}

BOOST_AUTO_TEST_CASE(a_burst_is_timed_from_its_first_part_to_its_last) {
  static constexpr std::array<std::byte, 100> filler{};
  link_meter meter({}, {});
  for (const double start : {10, 50}) {
    BOOST_TEST(!meter.note_burst({false, {filler}}, instant(seconds(start))).has_value());
    BOOST_TEST(!meter.note_burst({false, {filler}}, instant(seconds(start + 1))).has_value());
    const auto reading = meter.note_burst({true, {filler}}, instant(seconds(start + 4))).value();
    BOOST_TEST(reading.bytes == 200U);
    BOOST_TEST(reading.time.count() == 4.0);
  }
}

}  // namespace covey
