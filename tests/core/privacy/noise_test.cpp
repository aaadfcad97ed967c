#include <boost/test/unit_test.hpp>

#include "core/privacy/accountant.hpp"
#include "tests/core/privacy/fixed_updates.hpp"

namespace covey {
namespace {

double mean_power(const std::vector<float>& values, int power) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, power);
  return sum / static_cast<double>(values.size());
}

/// The estimates are good to 1.1% and 0.04.
void check_gaussian(const std::vector<float>& values, double deviation) {
  const auto variance = mean_power(values, 2);
  BOOST_TEST(variance == deviation * deviation, boost::test_tools::tolerance(0.06));
  BOOST_TEST(std::abs(mean_power(values, 4) / variance / variance - 3) < 0.25);
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_long_update_is_clipped_and_a_short_one_is_not, fixed_updates) {
  privacy = {.clip = 2, .delta = 1e-5};
  for (auto& value : updates[1]) value *= 10;
  run();
  const auto norm_from = [&](std::size_t rank) {
    return std::sqrt(update_norm_squared(sent_by<update_blocks>(rank).at(0).blocks.at(0), size));
  };
  BOOST_TEST(norm_from(0) == std::sqrt(size * mean_power(updates[0], 2)),
             boost::test_tools::tolerance(0.0001));
  BOOST_TEST(norm_from(1) == 2.0, boost::test_tools::tolerance(0.0001));
  BOOST_TEST(sent_by<round_report>(0).at(0).loss == 0);
}

BOOST_FIXTURE_TEST_CASE(without_masks_each_site_adds_all_the_noise, fixed_updates) {
  privacy = {.clip = 2, .noise = 1.5, .delta = 1e-5};
  run();
  check_gaussian(errors(1, 5), 3 / std::sqrt(5));
  const auto first = std::exchange(weights, {});
  run();
  BOOST_TEST(std::abs(correlation_of(first[0], weights[0])) < 0.05);  // The seed plays no part.
}

BOOST_FIXTURE_TEST_CASE(with_masks_the_sum_has_that_noise, fixed_updates) {
  privacy = {.secure = true, .min_workers = 3, .clip = 2, .noise = 1.5, .delta = 1e-5};
  run();
  check_gaussian(errors(1, 5), 3.0 / 5);
}

BOOST_FIXTURE_TEST_CASE(epsilon_is_divided_among_the_rounds, fixed_updates) {
  privacy = {.clip = 2, .epsilon = epsilon_of(10 * spending_for(4), 1e-5), .delta = 1e-5};
  settings.stop.steps = 10;
  BOOST_TEST(run().syncs == 10U);
  check_gaussian(errors(10, 5), 8 * std::sqrt(10.0 / 5));
}

BOOST_FIXTURE_TEST_CASE(a_repeated_round_is_paid_for_again, fixed_updates) {
  privacy = {
      .clip = 2, .noise = 4, .epsilon = epsilon_of(4.5 * spending_for(4), 1e-5), .delta = 1e-5};
  settings.stop.steps = 100;
  BOOST_TEST(run().syncs == 4U);
  is_lost = [](auto rank, auto& content) {
    return rank == 4 && std::holds_alternative<round_report>(content);
  };
  BOOST_TEST(run().syncs == 3U);
  privacy.secure = true;
  privacy.min_workers = 3;
  BOOST_TEST(run().syncs == 3U);
}

BOOST_FIXTURE_TEST_CASE(a_site_keeps_its_own_count, fixed_updates) {
  privacy = {.clip = 2, .noise = 4, .epsilon = 1, .delta = 1e-5};
  workers[0].options.protection.spending = budget_for(1, 1e-5);
  BOOST_CHECK_THROW(run(), std::runtime_error);
  BOOST_TEST(received[0].empty());
}

}  // namespace covey
