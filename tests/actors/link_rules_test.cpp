#include <boost/test/unit_test.hpp>

#include "actors/net/heartbeat_timer.hpp"
#include "actors/net/receive_window.hpp"
#include "actors/net/send_buffer.hpp"
#include "core/maths/random.hpp"

namespace covey {

BOOST_AUTO_TEST_SUITE(link_rules)

BOOST_AUTO_TEST_CASE(a_peer_times_out_after_a_timeouts_worth_of_unanswered_beats) {
  const seconds timeout(2.5);
  heartbeat_timer timer;
  for (int beat = 0; beat < 9; ++beat) timer.next(timeout);
  timer.note_received();
  seconds silence{};
  while (const auto beat = timer.next(timeout)) silence += beat->interval;
  BOOST_TEST(silence.count() == 2.5);
}

BOOST_AUTO_TEST_CASE(a_short_timeout_brings_more_beats_but_no_more_pings) {
  heartbeat_timer timer;
  int pings = 0;
  for (int beat = 0; beat < 24; ++beat) {  // Three seconds.
    timer.note_received();
    pings += timer.next(seconds(1.25)).value_or(heartbeat_timer::beat{}).pings ? 1 : 0;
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

BOOST_AUTO_TEST_CASE(bytes_leave_once_and_in_order_however_few_the_socket_takes) {
  random_stream random(1, purpose::shuffle);
  std::vector<std::byte> content(3'000'000);
  for (auto& each : content) each = static_cast<std::byte>(random.next());
  std::vector<std::byte> wire;
  std::vector<std::byte> queue;
  const auto append = [](auto& to, send_buffer::bytes some) {
    to.insert(to.end(), some.begin(), some.end());
  };
  send_buffer out(
      [&](send_buffer::bytes first, send_buffer::bytes second) {
        const auto before = wire.size();
        append(wire, first);
        append(wire, second);
        wire.resize(std::min<std::size_t>(wire.size(), before + random.below(100'000)));
        return wire.size() - before;
      },
      [&](send_buffer::bytes rest) { append(queue, rest); });
  const auto drain = [&] {
    append(wire, queue);
    out.note_written(std::exchange(queue, {}).size());
  };
  for (send_buffer::bytes rest(content); !rest.empty();) {
    const auto piece = rest.first(std::min<std::size_t>(rest.size(), random.below(60'000)));
    rest = rest.subspan(piece.size());
    out.put(piece);
    if (random.below(4) == 0) out.flush();
    if (random.below(2) == 0) drain();
  }
  out.flush();
  drain();
  BOOST_TEST((wire == content));
  BOOST_TEST(out.queued() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
