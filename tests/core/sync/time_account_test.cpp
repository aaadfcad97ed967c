#include "core/sync/coordinator/time_account.hpp"

#include <boost/test/unit_test.hpp>

namespace covey {

// Two steps. One worker downloads for 1 s and computes for 2; the other takes 3 and 6. The last
// upload ends 2 s after that one's report, and the commit waits 1 s more.
BOOST_AUTO_TEST_CASE(a_rounds_time_is_divided_among_its_causes) {
  const auto at = [](double time) { return instant(seconds(time)); };
  time_account account;
  account.open(at(0));
  account.on_report(0, {.busy = seconds(1), .download = seconds(1)}, at(3));
  account.on_report(7, {.busy = seconds(3), .download = seconds(3)}, at(9));
  account.on_complete(at(11));
  account.on_complete(at(12));
  account.commit(2, at(12));
  const auto& split = account.split();
  BOOST_TEST(split.compute.count() == 4);
  BOOST_TEST(split.transfer.count() == 4);
  BOOST_TEST(split.waiting.count() == 4);
  BOOST_TEST(split.for_scores.count() == 1);
  BOOST_TEST(split.for_workers.size() == 1U);
  BOOST_TEST(split.for_workers.at(7).device.count() == 2);
  BOOST_TEST(split.for_workers.at(7).link.count() == 1);
}

}  // namespace covey
