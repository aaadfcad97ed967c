#include "core/optimize/optimizer.hpp"

#include <rapidcheck.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <stdexcept>

#include "tests/core/maths/allocation_count.hpp"
#include "tests/core/maths/random_floats.hpp"

using namespace covey;
using enum optimizer_kind;
using boost::test_tools::tolerance;
using testing::random_floats;

namespace {

constexpr std::array all_kinds{sgd, momentum, nesterov, adam, adamw};

/// Where a parameter that starts at 1 ends, after a step for each gradient.
double after(const optimizer_settings& settings, const std::vector<float>& gradients) {
  optimizer method(settings, 1);
  float parameter = 1;
  std::uint64_t step = 0;
  for (const float& gradient : gradients) {
    method.begin_step(++step);
    method.update(0, {&parameter, 1}, {&gradient, 1});
  }
  return parameter;
}

/// The same, by the algorithms in PyTorch's documentation, in double precision.
double by_formula(const optimizer_settings& s, const std::vector<float>& gradients) {
  double p = 1;
  double m = 0;
  double v = 0;
  int t = 0;
  for (double g : gradients) {
    ++t;
    if (s.kind == adamw) {
      p -= s.rate * s.weight_decay * p;
    } else {
      g += s.weight_decay * p;
    }
    if (s.kind == adam || s.kind == adamw) {
      m = s.beta1 * m + (1 - s.beta1) * g;
      v = s.beta2 * v + (1 - s.beta2) * g * g;
      g = m / (1 - std::pow(s.beta1, t)) / (std::sqrt(v / (1 - std::pow(s.beta2, t))) + s.epsilon);
    } else if (s.kind != sgd) {
      m = t == 1 ? g : s.momentum * m + g;
      g = s.kind == nesterov ? g + s.momentum * m : m;
    }
    p -= s.rate * g;
  }
  return p;
}

}  // namespace

BOOST_AUTO_TEST_CASE(sgd_steps_against_the_gradient_plus_the_decay) {
  BOOST_TEST(after({.kind = sgd, .rate = 0.25}, {1, 2}) == 1 - 0.25 - 0.5);
  BOOST_TEST(after({.kind = sgd, .rate = 0.25, .weight_decay = 0.5}, {1}) == 1 - 0.25 * 1.5);
}

// The velocity is 1, then 0.5 * 1 + 2.
BOOST_AUTO_TEST_CASE(momentum_steps_along_the_velocity) {
  BOOST_TEST(after({.kind = momentum, .rate = 0.25, .momentum = 0.5}, {1, 2}) ==
             1 - 0.25 * (1 + 2.5));
}

BOOST_AUTO_TEST_CASE(nesterov_adds_the_next_velocity_to_the_gradient) {
  BOOST_TEST(after({.kind = nesterov, .rate = 0.25, .momentum = 0.5}, {1, 2}) ==
             1 - 0.25 * ((1 + 0.5 * 1) + (2 + 0.5 * 2.5)));
}

// The second step has m = 0.09 * 2 - 0.1 and v = 0.000999 * 4 + 0.001.
BOOST_AUTO_TEST_CASE(adam_corrects_the_bias_of_both_moments, *boost::unit_test::tolerance(1e-6)) {
  BOOST_TEST(after({.rate = 0.1}, {2}) == 0.9);
  BOOST_TEST(after({.rate = 0.1}, {2, -1}) ==
             0.9 - 0.1 * (0.08 / 0.19) / std::sqrt(0.004996 / 0.001999));
}

BOOST_AUTO_TEST_CASE(adam_normalises_its_decay_and_adamw_does_not,
                     *boost::unit_test::tolerance(1e-6)) {
  BOOST_TEST(after({.kind = adam, .rate = 0.1, .weight_decay = 0.5}, {0}) == 0.9);
  BOOST_TEST(after({.kind = adamw, .rate = 0.1, .weight_decay = 0.5}, {0}) == 0.95);
}

BOOST_AUTO_TEST_CASE(each_optimiser_follows_its_formula_for_many_steps) {
  for (const auto kind : all_kinds) {
    for (const double decay : {0.0, 0.1}) {
      for (const double scale : {1.0, 1e-4, 1e-8}) {
        const optimizer_settings settings{
            .kind = kind, .rate = 0.01, .momentum = 0.8, .beta1 = 0.7, .weight_decay = decay};
        const auto gradients = random_floats(100, 1, scale);
        BOOST_TEST(std::abs(after(settings, gradients) - by_formula(settings, gradients)) < 1e-5);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_late_first_update_takes_the_steps_rate_and_the_first_bias_correction) {
  optimizer method({.rate = 1, .schedule = rate_schedule::step, .decay_every = 100}, 1);
  std::array parameter{0.0F};
  method.begin_step(101);
  method.update(0, parameter, std::array{3.0F});
  BOOST_TEST(parameter[0] == -0.1F, tolerance(1e-6F));
}

BOOST_AUTO_TEST_CASE(a_gradient_that_is_not_a_number_shows_in_the_parameter) {
  for (const auto kind : all_kinds) BOOST_TEST(std::isnan(after({.kind = kind}, {std::nanf("")})));
}

BOOST_AUTO_TEST_CASE(the_constant_schedule_keeps_the_rate) {
  BOOST_TEST(rate_at({.rate = 0.5}, 1'000'000) == 0.5);
}

BOOST_AUTO_TEST_CASE(the_step_schedule_decays_after_each_whole_period) {
  const optimizer_settings settings{
      .rate = 8, .schedule = rate_schedule::step, .decay_every = 10, .decay_factor = 0.5};
  BOOST_TEST(rate_at(settings, 1) == 8);
  BOOST_TEST(rate_at(settings, 10) == 8);
  BOOST_TEST(rate_at(settings, 11) == 4);
  BOOST_TEST(rate_at(settings, 31) == 1);
}

BOOST_AUTO_TEST_CASE(the_cosine_schedule_falls_to_zero_and_stays_there) {
  const optimizer_settings settings{
      .rate = 8, .schedule = rate_schedule::cosine, .total_steps = 60};
  BOOST_TEST(rate_at(settings, 1) == 8);
  BOOST_TEST(rate_at(settings, 21) == 6.0, tolerance(1e-12));
  BOOST_TEST(rate_at(settings, 31) == 4.0, tolerance(1e-12));
  BOOST_TEST(rate_at(settings, 60) > 0);
  BOOST_TEST(rate_at(settings, 61) == 0);
  BOOST_TEST(rate_at(settings, 100) == 0);
}

BOOST_AUTO_TEST_CASE(an_update_does_not_depend_on_how_the_buffer_is_cut) {
  BOOST_TEST(rc::check([](std::uint64_t seed) {
    const auto size = *rc::gen::inRange<std::size_t>(1, 300);
    const optimizer_settings settings{.kind = *rc::gen::elementOf(all_kinds), .weight_decay = 0.01};
    optimizer at_once(settings, size);
    optimizer in_pieces(settings, size);
    auto expected = random_floats(size, seed);
    auto parameters = expected;
    for (std::uint64_t step = 1; step <= 3; ++step) {
      const auto gradients = random_floats(size, seed + step);
      at_once.begin_step(step);
      at_once.update(0, expected, gradients);
      in_pieces.begin_step(step);
      for (auto end = size; end > 0;) {
        const auto start =
            *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
        in_pieces.update(start, std::span(parameters).subspan(start, end - start),
                         std::span(gradients).subspan(start, end - start));
        end = start;
      }
    }
    RC_ASSERT(parameters == expected);
  }));
}

BOOST_AUTO_TEST_CASE(a_step_does_not_allocate) {
  auto parameters = random_floats(1003, 1);
  const auto gradients = random_floats(1003, 2);
  for (const auto kind : all_kinds) {
    optimizer method({.kind = kind}, parameters.size());
    BOOST_TEST(testing::allocations_in([&] {
                 method.begin_step(1);
                 method.update(0, parameters, gradients);
               }) == 0);
  }
}

BOOST_AUTO_TEST_CASE(an_update_out_of_turn_or_out_of_bounds_is_refused) {
  optimizer method({}, 4);
  std::vector<float> three(3);
  BOOST_CHECK_THROW(method.update(0, three, three), std::logic_error);
  BOOST_CHECK_THROW(method.begin_step(0), std::invalid_argument);
  method.begin_step(1);
  BOOST_CHECK_THROW(method.update(2, three, three), std::invalid_argument);
  BOOST_CHECK_THROW(method.update(0, three, std::span(three).first(2)), std::invalid_argument);
}
