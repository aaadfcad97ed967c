#include <boost/test/unit_test.hpp>
#include <cmath>

#include "core/privacy/accountant.hpp"

namespace covey {

BOOST_AUTO_TEST_CASE(epsilon_is_that_of_the_pld_accountant_of_dp_accounting) {
  struct setting {
    double noise, rounds, delta, epsilon;
  };
  // From dp-accounting 0.7.0, composing GaussianDpEvent(noise).
  const std::vector<setting> grid{
      {0.7, 1, 1e-05, 6.6525},   {0.7, 1, 1e-08, 8.6327},  {0.7, 30, 1e-05, 63.187},
      {0.7, 30, 1e-08, 73.771},  {2, 1, 1e-05, 1.9931},    {2, 1, 1e-08, 2.7076},
      {2, 30, 1e-05, 14.83},     {2, 30, 1e-08, 18.577},   {2, 1000, 1e-05, 191.55},
      {2, 1000, 1e-08, 212.88},  {10, 1, 1e-05, 0.34067},  {10, 1, 1e-08, 0.49285},
      {10, 30, 1e-05, 2.2071},   {10, 30, 1e-08, 2.9874},  {10, 1000, 1e-05, 17.857},
      {10, 1000, 1e-08, 22.173}, {50, 1, 1e-05, 0.058632}, {50, 1, 1e-08, 0.091517},
      {50, 30, 1e-05, 0.37623},  {50, 30, 1e-08, 0.54228}, {50, 1000, 1e-05, 2.5944},
      {50, 1000, 1e-08, 3.4913}};
  for (const auto& [noise, rounds, delta, epsilon] : grid)
    BOOST_TEST(epsilon_of(rounds * spending_for(noise), delta) == epsilon,
               boost::test_tools::tolerance(0.0001));
}

BOOST_AUTO_TEST_CASE(a_whole_budget_spends_just_its_epsilon) {
  for (const double epsilon : {0.01, 1.0, 8.0, 1e3, 1e6}) {
    const auto spent = epsilon_of(budget_for(epsilon, 1e-5), 1e-5);
    BOOST_TEST(spent <= epsilon);
    BOOST_TEST(spent > 0.9999 * epsilon);
  }
  BOOST_TEST(epsilon_of(0, 1e-5) == 0);
  BOOST_TEST(std::isinf(epsilon_of(spending_for(0), 1e-5)));
}

}  // namespace covey
