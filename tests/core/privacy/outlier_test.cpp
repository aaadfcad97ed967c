#include <boost/test/unit_test.hpp>

#include "core/sync/shard/outlier_filter.hpp"
#include "tests/core/privacy/fixed_updates.hpp"

namespace covey {
namespace {

struct three_sites {
  three_sites() { filter.open({{0, 0.25}, {1, 0.25}, {2, 0.5}}, true); }

  bool round_with(const std::vector<double>& norms) {
    for (std::uint32_t rank = 0; rank < norms.size(); ++rank) {
      filter.add(rank, norms[rank] * norms[rank]);
      filter.complete(rank);
    }
    return filter.review();
  }

  outlier_filter filter{20, 20};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(an_outlier_costs_the_others_one_round, fixed_updates) {
  settings.training.outlier_ratio = 20;
  settings.stop.steps = 6;
  for (auto& value : updates[4]) value *= -100;
  run();
  BOOST_TEST(worst_error(5, 4) < 1e-6);
}

BOOST_FIXTURE_TEST_CASE(an_outlier_that_mends_counts_again, three_sites) {
  BOOST_TEST(!round_with({1, 2, 30}));
  BOOST_TEST(round_with({1, 2, 100}));
  BOOST_TEST(!round_with({1, 2, 100}));
  BOOST_TEST((filter.factor_for(2) == 0 && filter.factor_for(0) == 2));
  for (int round = 0; round < 4; ++round) round_with({1, 2, 3});
  BOOST_TEST((filter.left_out().empty() && filter.factor_for(2) == 1));
}

BOOST_FIXTURE_TEST_CASE(a_site_that_learns_on_after_the_others_is_no_outlier, three_sites) {
  for (int round = 0; round < 200; ++round)
    BOOST_TEST(!round_with({std::pow(0.9, round), std::pow(0.9, round), 1}));
  BOOST_TEST(!round_with({1e-9, 1e-9, 1e-9, 1}));  // Nor is one that joins then.
}

}  // namespace covey
