#include "core/monitor/monitor.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>

#include "tests/core/maths/allocation_count.hpp"
#include "tests/core/maths/random_floats.hpp"

using namespace covey;
using enum monitor_kind;
using boost::test_tools::tolerance;
using testing::random_floats;
using floats = std::vector<float>;

namespace {

floats state_of(monitor_kind kind, monitor& subject, const floats& model, const floats& global) {
  floats state(state_size(kind));
  subject.measure(model, global, state);
  return state;
}

double estimate(monitor_kind kind, monitor& subject, const std::vector<floats>& models,
                const floats& global) {
  std::vector<double> mean(state_size(kind));
  for (const auto& model : models) {
    const auto state = state_of(kind, subject, model, global);
    for (std::size_t i = 0; i < mean.size(); ++i) {
      mean[i] += state[i] / static_cast<double>(models.size());
    }
  }
  return variance_estimate(kind, mean);
}

/// By definition: the mean squared distance of the models from their mean.
double variance(const std::vector<floats>& models) {
  const auto count = static_cast<long double>(models.size());
  long double total = 0;
  for (std::size_t i = 0; i < models[0].size(); ++i) {
    long double sum = 0;
    for (const auto& model : models) sum += model[i];
    for (const auto& model : models) total += (model[i] - sum / count) * (model[i] - sum / count);
  }
  return static_cast<double>(total / count);
}

floats plus(floats a, const floats& b, float times = 1) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += times * b[i];
  return a;
}

/// Drifts that hashing by runs of 250 could get wrong, beside some that training gives.
std::map<std::string, floats> drifts(std::size_t size) {
  const auto noise = random_floats(size, 1);
  std::map<std::string, floats> all;
  for (std::size_t i = 0; i < size; ++i) {
    all["random"].push_back(noise[i]);
    all["heavy-tailed"].push_back(noise[i] * noise[i] * noise[i]);
    all["constant"].push_back(1);
    all["alternating"].push_back(i % 2 == 0 ? 1 : -1);
    all["every eighth entry"].push_back(i % 8 == 0 ? 1 : 0);
    all["one run repeated"].push_back(noise[i % 250]);
    all["a few columns"].push_back(i % 250 < 10 ? noise[i] : 0);
    all["one small layer"].push_back(i >= 150 && i < 900 ? 1 : 0);
    all["two spikes a run apart"].push_back(i == 7 || i == 257 ? 1 : 0);
  }
  return all;
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_linear_state_is_the_norm_and_the_projection_on_the_last_change) {
  const auto subject = make_monitor(linear, floats{9, 9, 9}, 0);
  subject->begin_round(floats{1, 1, 1});
  const floats global{4, 5, 1};
  subject->begin_round(global);
  const auto state = state_of(linear, *subject, {5, 7, 3}, global);
  BOOST_TEST(state.size() == 2);
  BOOST_TEST(state[0] == 9);
  BOOST_TEST(state[1] == 0.6F * 1 + 0.8F * 2, tolerance(1e-6F));
}

BOOST_AUTO_TEST_CASE(a_round_without_change_keeps_the_direction) {
  const auto subject = make_monitor(linear, floats{0, 0}, 0);
  const floats global{0, 2};
  subject->begin_round(global);
  subject->begin_round(global);
  BOOST_TEST(state_of(linear, *subject, {3, 6}, global) == (floats{25, 4}));
}

BOOST_AUTO_TEST_CASE(the_first_direction_is_a_unit_vector) {
  const floats origin(40);
  const auto subject = make_monitor(linear, origin, 3);
  double length = 0;
  for (std::size_t i = 0; i < origin.size(); ++i) {
    auto axis = origin;
    axis[i] = 1;
    length += std::pow(state_of(linear, *subject, axis, origin)[1], 2);
  }
  BOOST_TEST(length == 1.0, tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(the_linear_estimate_is_exact_when_the_mean_drift_follows_the_last_change) {
  const auto subject = make_monitor(linear, floats{0, 0}, 0);
  const floats global{1, 0};
  subject->begin_round(global);
  BOOST_TEST(estimate(linear, *subject, {{4, 2}, {4, -2}}, global) == 4.0, tolerance(1e-5));
}

// Workers that go on along the last change with little noise leave H nothing but rounding error.
BOOST_AUTO_TEST_CASE(the_linear_estimate_is_never_below_the_variance) {
  BOOST_TEST(rc::check([](std::uint64_t seed) {
    const auto size = *rc::gen::inRange<std::size_t>(1, 200);
    const auto scale = *rc::gen::element(1.0, 1e-3, 1e12, 1e-21, 1e-41);
    const auto noise = *rc::gen::element(0.0F, 1e-7F, 1e-4F, 1.0F, 100.0F);
    const auto change = random_floats(size, ++seed, scale);
    const auto previous = random_floats(size, ++seed, scale);
    const auto global = plus(previous, change);
    const auto subject = make_monitor(linear, previous, seed);
    subject->begin_round(global);

    std::vector<floats> models(*rc::gen::inRange<std::size_t>(1, 9));
    for (auto& model : models) {
      model = plus(plus(global, change, 3), random_floats(size, ++seed, scale), noise);
    }
    RC_ASSERT(estimate(linear, *subject, models, global) >= variance(models));
  }));
}

BOOST_AUTO_TEST_CASE(the_sketch_estimate_discounts_the_median_row) {
  BOOST_REQUIRE(state_size(sketch) == 1 + 5 * 250);
  std::vector<double> mean(state_size(sketch));
  mean[0] = 10;
  std::size_t row = 0;
  for (const double entry : {9, -3, 1, 4, 2}) mean[++row * 250] = entry;
  BOOST_TEST(variance_estimate(sketch, mean) == 10 - 9 / (1 + 1 / std::sqrt(250.0)),
             tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(each_entry_falls_into_one_bucket_of_each_row) {
  const floats origin(620);
  const auto subject = make_monitor(sketch, origin, 1);
  for (std::size_t i = 0; i < origin.size(); ++i) {
    auto axis = origin;
    axis[i] = 3;
    const auto state = state_of(sketch, *subject, axis, origin);
    BOOST_REQUIRE(state[0] == 9);
    for (auto row = state.begin() + 1; row != state.end(); row += 250) {
      BOOST_REQUIRE(std::count(row, row + 250, 0) == 249);
      BOOST_REQUIRE(std::count(row, row + 250, 3) + std::count(row, row + 250, -3) == 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_sketches_of_two_workers_add_up_to_the_sketch_of_their_sum) {
  const auto global = random_floats(3000, 1);
  const auto u = random_floats(3000, 2);
  const auto v = random_floats(3000, 3);
  const auto sketch_of = [&](const floats& drift) {
    return state_of(sketch, *make_monitor(sketch, global, 7), plus(global, drift), global);
  };
  const auto added = plus(sketch_of(u), sketch_of(v));
  const auto expected = sketch_of(plus(u, v));
  for (std::size_t i = 1; i < added.size(); ++i)
    BOOST_TEST(std::abs(added[i] - expected[i]) < 1e-4);
}

// A row's estimate of |mean u|^2 has a deviation of √2 ε, so it is over 1 + ε in 24% of cases, and
// the median of five in 9%. With 1,000 seeds, 88% is three standard errors below the 91%.
BOOST_AUTO_TEST_CASE(the_sketch_bounds_the_variance_nine_times_in_ten_and_closely) {
  constexpr int seeds = 1000;
  const floats origin(10'100);
  for (const auto& [name, drift] : drifts(origin.size())) {
    const std::vector models{plus(origin, drift, 0.5F), plus(origin, drift, 1.5F)};
    const double truth = variance(models);
    const double mean_drift_squared = 4 * truth;
    int bounded = 0;
    int close = 0;
    for (int seed = 0; seed < seeds; ++seed) {
      const double h = estimate(sketch, *make_monitor(sketch, origin, seed), models, origin);
      bounded += h >= truth ? 1 : 0;
      close += std::abs(h - truth) < 0.25 * mean_drift_squared ? 1 : 0;
    }
    BOOST_TEST_MESSAGE(name << ": bounded " << bounded << " times in " << seeds);
    BOOST_TEST(bounded >= 0.88 * seeds, name);
    BOOST_TEST(close >= 0.99 * seeds, name);
  }
}

BOOST_AUTO_TEST_CASE(the_seed_alone_decides_a_state) {
  const auto global = random_floats(1000, 1);
  const auto model = random_floats(1000, 2);
  for (const auto kind : {linear, sketch}) {
    const auto state_with = [&](std::uint64_t seed) {
      return state_of(kind, *make_monitor(kind, global, seed), model, global);
    };
    BOOST_TEST(state_with(1) == state_with(1));
    BOOST_TEST(state_with(1) != state_with(2));
  }
}

BOOST_AUTO_TEST_CASE(no_drift_gives_an_estimate_of_zero) {
  const auto global = random_floats(1000, 1);
  for (const auto kind : {linear, sketch}) {
    BOOST_TEST(estimate(kind, *make_monitor(kind, global, 0), {global}, global) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_diverged_model_gives_an_estimate_that_is_not_finite) {
  const floats origin(3);
  for (const auto kind : {linear, sketch}) {
    for (const float value : {std::nanf(""), std::numeric_limits<float>::infinity(), 1e30F}) {
      const auto subject = make_monitor(kind, origin, 0);
      BOOST_TEST(!std::isfinite(estimate(kind, *subject, {{0, value, 0}}, origin)));
    }
  }
}

BOOST_AUTO_TEST_CASE(monitoring_does_not_allocate) {
  const auto global = random_floats(1003, 1);
  const auto model = random_floats(1003, 2);
  for (const auto kind : {linear, sketch}) {
    const auto subject = make_monitor(kind, global, 0);
    floats state(state_size(kind));
    const std::vector<double> mean(state.size());
    BOOST_TEST(testing::allocations_in([&] {
                 subject->measure(model, global, state);
                 variance_estimate(kind, mean);
                 subject->begin_round(model);
               }) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_model_or_state_of_another_size_is_refused) {
  const floats global(4);
  for (const auto kind : {linear, sketch}) {
    const auto subject = make_monitor(kind, global, 0);
    floats three(3);
    BOOST_CHECK_THROW(state_of(kind, *subject, three, global), std::invalid_argument);
    BOOST_CHECK_THROW(subject->measure(global, global, three), std::invalid_argument);
    BOOST_CHECK_THROW(subject->begin_round(three), std::invalid_argument);
    BOOST_CHECK_THROW(variance_estimate(kind, std::vector<double>(3)), std::invalid_argument);
  }
}
