#include "core/maths/kernels.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <limits>

#include "tests/core/maths/random_floats.hpp"

using namespace covey;
using testing::random_floats;

namespace {

/// Calls `check(table, offset, size)` for each instruction set, each alignment, and sizes that
/// leave every tail.
template <class Check>
void for_each_span(Check check) {
  for (const auto* table : usable_kernels()) {
    for (std::size_t offset = 0; offset < 8; ++offset) {
      for (std::size_t size = 0; size <= 50; ++size) {
        BOOST_TEST_CONTEXT(table->name << ", " << size << " entries from " << offset) {
          check(*table, offset, size);
        }
      }
    }
  }
}

struct buffers {
  static constexpr std::size_t length = 64;
  std::vector<float> a = random_floats(length, 1);
  std::vector<float> b = random_floats(length, 2);
  std::vector<float> c = random_floats(length, 3);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(kernel, buffers)

BOOST_AUTO_TEST_CASE(subtract_equals_a_plain_loop) {
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    auto expected = c;
    for (std::size_t i = 0; i < size; ++i) expected[at + i] = a[i] - b[at + i];
    auto out = c;
    table.subtract(a.data(), &b[at], &out[at], size);
    BOOST_TEST(out == expected);
  });
}

BOOST_AUTO_TEST_CASE(add_scaled_equals_a_plain_loop) {
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    auto expected = a;
    for (std::size_t i = 0; i < size; ++i) expected[at + i] += 0.3F * b[i];
    auto out = a;
    table.add_scaled(&out[at], 0.3F, b.data(), size);
    BOOST_TEST(out == expected);
  });
}

BOOST_AUTO_TEST_CASE(scale_takes_a_factor_too_large_for_a_float) {
  for (auto& entry : a) entry *= 1e-30F;
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    auto expected = c;
    for (std::size_t i = 0; i < size; ++i) expected[at + i] = static_cast<float>(a[i] * 1e40);
    auto out = c;
    table.scale(a.data(), 1e40, &out[at], size);
    BOOST_TEST(out == expected);
  });
}

BOOST_AUTO_TEST_CASE(sgd_equals_a_plain_loop) {
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    auto expected = a;
    for (auto i = at; i < at + size; ++i) expected[i] -= 0.1F * (b[i] + 0.01F * a[i]);
    auto out = a;
    table.sgd({.rate = 0.1F, .weight_decay = 0.01F}, &out[at], &b[at], size);
    BOOST_TEST(out == expected);
  });
}

BOOST_AUTO_TEST_CASE(momentum_equals_a_plain_loop) {
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    auto expected = a;
    auto expected_velocity = c;
    for (auto i = at; i < at + size; ++i) {
      expected_velocity[i] = 0.9F * c[i] + b[i];
      expected[i] -= 0.1F * expected_velocity[i];
    }
    auto out = a;
    auto velocity = c;
    table.momentum({.rate = 0.1F, .momentum = 0.9F}, &out[at], &b[at], &velocity[at], size);
    BOOST_TEST(out == expected);
    BOOST_TEST(velocity == expected_velocity);
  });
}

BOOST_AUTO_TEST_CASE(adam_equals_a_plain_loop) {
  const adam_factors factors{0, 1, 0.9F, 0.1F, 0.99F, 0.01F, 0.02F, 3, 1e-8F};
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    auto expected = a;
    for (auto i = at; i < at + size; ++i) {
      const float m = 0.9F * c[i] + 0.1F * b[i];
      const float v = 0.99F * 2 + 0.01F * (b[i] * b[i]);
      expected[i] -= 0.02F * m / (std::sqrt(v) * 3 + 1e-8F);
    }
    auto out = a;
    auto first = c;
    std::vector<float> second(length, 2);
    table.adam(factors, &out[at], &b[at], &first[at], &second[at], size);
    BOOST_TEST(out == expected);
  });
}

// A denormal moment is a few units of the last place, so decay rounds it back to itself for ever.
BOOST_AUTO_TEST_CASE(idle_moments_reach_zero_without_being_denormal) {
  const auto denormal = [](float x) { return std::fpclassify(x) == FP_SUBNORMAL; };
  const adam_factors factors{0, 1, 0.9F, 0.1F, 0.9F, 0.1F, 0.001F, 1, 1e-8F};
  const std::vector<float> zeros(length);
  for (const auto* table : usable_kernels()) {
    std::vector<float> moments(3 * length, 1);
    for (int step = 0; step < 1000; ++step) {
      table->momentum({.rate = 0.1F, .momentum = 0.9F}, a.data(), zeros.data(), &moments[0],
                      length);
      table->adam(factors, b.data(), zeros.data(), &moments[length], &moments[2 * length], length);
      BOOST_REQUIRE(std::none_of(moments.begin(), moments.end(), denormal));
    }
    BOOST_TEST(moments == std::vector<float>(3 * length));
  }
}

BOOST_AUTO_TEST_CASE(sums_are_those_of_a_plain_loop_in_double_precision) {
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    double squares = 0;
    drift_sums expected{};
    for (auto i = at; i < at + size; ++i) {
      const double u = a[i] - b[i];
      squares += std::pow(a[i], 2);
      expected.norm_squared += u * u;
      expected.projection += u * c[i];
    }
    const auto sums = table.measure_drift(&a[at], &b[at], &c[at], size);
    BOOST_TEST(std::abs(table.norm_squared(&a[at], size) - squares) < 1e-12);
    BOOST_TEST(std::abs(sums.norm_squared - expected.norm_squared) < 1e-12);
    BOOST_TEST(std::abs(sums.projection - expected.projection) < 1e-12);
  });
}

BOOST_AUTO_TEST_CASE(sums_depend_on_neither_alignment_nor_instruction_set) {
  const auto& baseline = *usable_kernels().front();
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    std::vector<float> moved(at + length);
    std::copy(a.begin(), a.end(), &moved[at]);
    const auto expected = baseline.measure_drift(a.data(), b.data(), c.data(), size);
    const auto sums = table.measure_drift(&moved[at], b.data(), c.data(), size);
    BOOST_TEST(table.norm_squared(&moved[at], size) == baseline.norm_squared(a.data(), size));
    BOOST_TEST(sums.norm_squared == expected.norm_squared);
    BOOST_TEST(sums.projection == expected.projection);
  });
}

BOOST_AUTO_TEST_CASE(all_finite_sees_each_entry_of_its_span_and_no_other) {
  using limits = std::numeric_limits<float>;
  constexpr std::array culprits{limits::quiet_NaN(), limits::infinity(), -limits::infinity()};
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    for (std::size_t i = 0; i < length; ++i) {
      std::vector<float> values(length, limits::lowest());
      values[i] = culprits[(i + size) % culprits.size()];
      BOOST_REQUIRE(table.all_finite(&values[at], size) == (i < at || i >= at + size));
    }
  });
}

BOOST_AUTO_TEST_CASE(add_signed_gives_each_entry_its_own_sign_bit) {
  const auto x = random_floats(signed_run, 4);
  for (const auto* table : usable_kernels()) {
    for (std::size_t negated = 0; negated < signed_run; ++negated) {
      sign_words signs{};
      signs[negated % 8] = 1U << (31 - negated / 8);
      std::vector<float> y(signed_run, 1);
      auto expected = y;
      for (std::size_t i = 0; i < signed_run; ++i) expected[i] += i == negated ? -x[i] : x[i];
      table->add_signed(y.data(), x.data(), signs);
      BOOST_TEST(y == expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(add_with_peaks_equals_a_plain_loop) {
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    for (const std::size_t bin : {1, 3, 8, 13, 50}) {
      auto expected = c;
      std::vector<float> expected_peaks(length);
      for (std::size_t i = 0; i < size; ++i) {
        expected[at + i] = a[i] + b[at + i];
        expected_peaks[i / bin] = std::max(expected_peaks[i / bin], std::abs(expected[at + i]));
      }
      auto sum = c;
      std::vector<float> peaks(length);
      table.add_with_peaks(a.data(), &b[at], &sum[at], size, bin, peaks.data());
      BOOST_REQUIRE(sum == expected);
      BOOST_REQUIRE(peaks == expected_peaks);
    }
  });
}

BOOST_AUTO_TEST_CASE(select_reaching_equals_a_plain_loop) {
  for (std::size_t i = 0; i < length; i += 5) a[i] = 0;
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    for (const std::size_t bin : {1, 3, 8, 13, 50}) {
      for (const bool boosted : {false, true}) {
        std::vector<std::uint32_t> expected;
        for (std::uint32_t i = 0; i < size; ++i) {
          const float x = a[at + i];
          if (x != 0 && std::abs(boosted ? x + b[i] : x) >= c[i / bin]) expected.push_back(i);
        }
        std::vector<std::uint32_t> found(size + selection_slack);
        found.resize(table.select_reaching(&a[at], boosted ? b.data() : nullptr, size, bin,
                                           c.data(), found.data()));
        BOOST_REQUIRE(found == expected);
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(a_long_selection_is_complete_and_stays_within_its_slack) {
  constexpr std::uint32_t untouched = 9999;
  const auto x = random_floats(200, 4);
  for (const auto* table : usable_kernels()) {
    for (std::uint32_t size = 1; size <= x.size(); ++size) {
      for (const float bar : {0.0F, 1.0F}) {
        std::vector<std::uint32_t> expected;
        for (std::uint32_t i = 0; i < size; ++i) {
          if (std::abs(x[i]) >= bar) expected.push_back(i);
        }
        std::vector<std::uint32_t> found(size + selection_slack + 1, untouched);
        const auto count =
            table->select_reaching(x.data(), nullptr, size, size, &bar, found.data());
        BOOST_REQUIRE(found.back() == untouched);
        found.resize(count);
        BOOST_REQUIRE(found == expected);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(changes_are_found_by_comparing_bits) {
  auto other = a;
  for (std::size_t i = 0; i < length; ++i) {
    if (i % 2 == 0) a[i] = other[i] = i % 4 == 0 ? 0 : std::numeric_limits<float>::quiet_NaN();
    if (c[i] > 0) other[i] = -a[i];
  }
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    std::vector<std::uint32_t> expected;
    for (std::uint32_t i = 0; i < size; ++i) {
      if (c[at + i] > 0) expected.push_back(i);
    }
    std::vector<std::uint32_t> found(size + selection_slack);
    found.resize(table.select_changed(&a[at], &other[at], size, found.data()));
    BOOST_TEST(found == expected);
    BOOST_TEST(table.count_changed(&a[at], &other[at], size) == expected.size());
  });
}

BOOST_AUTO_TEST_CASE(ranked_magnitude_agrees_with_sorting) {
  a[9] = -a[10];
  for_each_span([&](const kernel_table& table, std::size_t at, std::size_t size) {
    std::vector<float> sorted(size + 1);
    for (std::size_t i = 0; i < size; ++i) sorted[i] = std::abs(a[at + i]);
    std::sort(sorted.rbegin(), sorted.rend());
    for (std::size_t rank = 1; rank <= sorted.size(); ++rank) {
      BOOST_REQUIRE(table.ranked_magnitude(&a[at], size, rank) == sorted[rank - 1]);
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()
