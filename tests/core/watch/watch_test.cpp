#include <boost/test/unit_test.hpp>

#include <algorithm>

#include "core/watch/actor_gauge.hpp"
#include "core/watch/clock_offset.hpp"
#include "core/watch/span_log.hpp"
#include "core/watch/thinning.hpp"
#include "core/watch/timeline.hpp"

namespace covey {
namespace {

instant at(double time) { return instant(seconds(time)); }

}  // namespace

BOOST_AUTO_TEST_CASE(a_thinned_series_is_even_and_keeps_both_ends) {
  for (const int length : {1, 2, 99, 100, 101, 1234, 1'000'000}) {
    thinned_series<int> series(100);
    for (int value = 0; value < length; ++value) series.add(value);
    const auto points = series.points();
    BOOST_TEST(points.front() == 0);
    BOOST_TEST(points.back() == length - 1);
    BOOST_TEST(points.size() <= 101U);
    BOOST_TEST(std::ssize(points) >= std::min(length, 50));
    for (std::size_t next = 2; next + 1 < points.size(); ++next) {
      BOOST_TEST(points[next] - points[next - 1] == points[1]);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_rate_limited_log_grows_with_the_logarithm_of_the_steps) {
  log_rate_limiter limiter(1000);
  int lines = 0;
  for (std::uint64_t step = 1; step <= 1'000'000; ++step) {
    lines += limiter.allows(step) ? 1 : 0;
    if (step == 1000) BOOST_TEST(lines == 1000);
  }
  // 1000 (1 + ln 1000) is 7,908, and rounding the gaps down adds a few hundred.
  BOOST_TEST((lines > 7900 && lines < 8600), lines);
}

BOOST_AUTO_TEST_CASE(the_quickest_answer_sets_a_clocks_offset) {
  clock_offset clock;
  clock.note(at(10), at(510.9), at(11));
  clock.note(at(20), at(520.125), at(20.25));
  clock.note(at(30), at(530.1), at(32));
  BOOST_TEST(clock.value().count() == 500);
}

BOOST_AUTO_TEST_CASE(a_shared_clock_has_no_offset_however_uneven_the_delays) {
  clock_offset clock;
  clock.note(at(10), at(10.9), at(11));
  BOOST_TEST(clock.value().count() == 0);
}

BOOST_AUTO_TEST_CASE(a_gauge_shows_a_turn_that_is_still_going_on) {
  actor_gauge gauge("stage");
  gauge.show("", "a tensor");
  {
    const actor_gauge::turn turn(gauge, 3, 100);
    BOOST_TEST(gauge.report().state == "busy");
    BOOST_TEST(gauge.report().waits_for.empty());
  }
  const auto report = gauge.report();
  BOOST_TEST((report.state == "idle" && report.waits_for == "a tensor"));
  BOOST_TEST((report.mailbox == 3 && report.messages == 1 && report.bytes == 100));
}

BOOST_AUTO_TEST_CASE(a_span_log_forgets_old_rounds_and_counts_what_a_trace_has_no_room_for) {
  span_log log;
  node_report report;
  log.answer({.trace = true}, report);
  for (std::uint64_t round = 0; round < 50'000; ++round) log.keep({.round = round});
  log.answer({.round = 49'995}, report);
  BOOST_TEST(report.round_spans.size() == 1U);
  BOOST_TEST(report.dropped_spans > 0U);
  BOOST_TEST(report.trace.size() + report.dropped_spans == 50'000U);
  log.answer({.round = 100}, report = {});
  BOOST_TEST((report.round_spans.empty() && report.trace.empty()));
}

BOOST_AUTO_TEST_CASE(an_exchange_joins_a_rounds_first_forward_pass_to_its_last_backward_pass) {
  using enum span_kind;
  const node_report worker{.round_spans = {{pull, at(10), at(12)},
                                           {forward, at(11), at(13), 0, 1},
                                           {backward, at(13), at(14), 0, 1},
                                           {forward, at(50), at(51), 0, 9},
                                           {backward, at(51), at(53), 0, 9}},
                           .name = "shed"};
  const node_report hub{
      .round_spans = {{.kind = push, .begin = at(52), .end = at(55), .peer = "shed"},
                      {.kind = push, .begin = at(40), .end = at(60), .peer = "gate"}}};
  std::vector<double> times;
  for (const auto& span : measured_exchange({hub, worker}, worker)) {
    times.insert(times.end(),
                 {span.begin.time_since_epoch().count(), span.end.time_since_epoch().count()});
  }
  BOOST_TEST(times == (std::vector<double>{0, 2, 1, 3, 3, 5, 4, 7}),
             boost::test_tools::per_element());
}

}  // namespace covey
