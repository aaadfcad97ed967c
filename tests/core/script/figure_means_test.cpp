#include "core/script/figure_means.hpp"

#include <boost/test/unit_test.hpp>

#include <cmath>

#include "core/error.hpp"

namespace covey {

BOOST_AUTO_TEST_CASE(a_mean_is_taken_once_every_worker_has_logged_the_name) {
  figure_means means;
  BOOST_TEST(means.add(0, {10, {{"loss", 1}, {"rate", 5}}}, 2).empty());
  const auto complete = means.add(1, {12, {{"loss", 2}}}, 2);
  BOOST_TEST_REQUIRE(complete.size() == 1U);
  BOOST_TEST(complete[0].step == 12U);
  BOOST_TEST(complete[0].figures.size() == 1U);
  BOOST_TEST(means.latest("loss") == 1.5);
  BOOST_TEST(means.latest("loss", 1) == 2);
  BOOST_TEST(std::isnan(means.latest("rate")));
  BOOST_TEST(means.flush().at(0).figures.at(0).value == 5);
}

BOOST_AUTO_TEST_CASE(a_name_that_only_one_worker_logs_still_gets_its_means) {
  figure_means means;
  means.add(0, {1, {{"loss", 3}}}, 2);
  const auto earlier = means.add(0, {2, {{"loss", 4}}}, 2);
  BOOST_TEST(earlier.at(0).step == 1U);
  BOOST_TEST(earlier.at(0).figures.at(0).value == 3);
}

BOOST_AUTO_TEST_CASE(a_fast_workers_values_wait_for_the_slow_ones_of_the_same_turn) {
  figure_means means;
  for (const std::uint64_t step : {10, 20, 30}) {
    BOOST_TEST(means.add(0, {step, {{"loss", 60.0 / static_cast<double>(step)}}}, 2, 5).empty());
  }
  const auto first = means.add(1, {10, {{"loss", 8}}}, 2, 5);
  BOOST_TEST(first.at(0).figures.at(0).value == (6 + 8) / 2);
  BOOST_TEST(means.latest("loss") == (2 + 8) / 2);
  BOOST_TEST(means.end_training().size() == 2U);
  BOOST_TEST(means.latest("loss") == (2 + 8) / 2);
}

BOOST_AUTO_TEST_CASE(a_slow_worker_that_does_not_log_a_name_is_waited_for_only_once) {
  figure_means means;
  means.add(0, {10, {{"loss", 3}}}, 2, 0);
  BOOST_TEST(means.add(0, {20, {{"loss", 2}}}, 2, 11).size() == 1U);
  BOOST_TEST(means.add(0, {30, {{"loss", 1}}}, 2, 12).size() == 1U);
}

BOOST_AUTO_TEST_CASE(the_number_of_names_is_bounded) {
  figure_means means;
  for (int name = 0; name < 1000; ++name) means.add(0, {1, {{std::to_string(name), 0}}}, 1);
  BOOST_CHECK_THROW(means.add(0, {1, {{"one more", 0}}}, 1), protocol_error);
}

}  // namespace covey
