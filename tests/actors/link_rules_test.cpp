#include <boost/test/unit_test.hpp>

#include "actors/net/pulse.hpp"
#include "actors/net/receive_window.hpp"

namespace covey {

BOOST_AUTO_TEST_SUITE(link_rules)

BOOST_AUTO_TEST_CASE(a_peer_is_given_up_after_a_timeouts_worth_of_unanswered_beats) {
  const seconds timeout(2.5);
  pulse heart;
  for (int beat = 0; beat < 9; ++beat) heart.next(timeout);
  heart.hear();
  seconds silence{};
  while (const auto beat = heart.next(timeout)) silence += beat->interval;
  BOOST_TEST(silence.count() == 2.5);
}

BOOST_AUTO_TEST_CASE(a_short_timeout_brings_more_beats_but_no_more_pings) {
  pulse heart;
  int pings = 0;
  for (int beat = 0; beat < 24; ++beat) {  // Three seconds.
    heart.hear();
    pings += heart.next(seconds(1.25)).value_or(pulse::beat{}).pings ? 1 : 0;
  }
  BOOST_TEST(pings == 3);
}

BOOST_AUTO_TEST_CASE(bulk_beyond_the_window_is_refused_until_its_credit_has_gone_back) {
  receive_window window;
  BOOST_TEST(window.widen(1) == 0U);
  BOOST_TEST(window.widen(4 * initial_credit) == 3 * initial_credit);
  window.hold(4 * initial_credit);
  BOOST_TEST(window.release(initial_credit - 1) == 0U);
  BOOST_CHECK_THROW(window.hold(1), protocol_error);
  BOOST_TEST(window.release(1) == initial_credit);
  BOOST_CHECK_NO_THROW(window.hold(1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
