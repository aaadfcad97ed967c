#include "core/compress/grid_format.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "core/error.hpp"

namespace covey {
namespace {

/// The squared error of the code, as a share of the values' squared norm.
double grid_error(const std::vector<float>& values, std::uint32_t bits) {
  auto left = values;
  add_update(pack_grid(0, values, bits), -1, left);
  double error = 0;
  double norm = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    error += static_cast<double>(left[at]) * left[at];
    norm += static_cast<double>(values[at]) * values[at];
  }
  return error / norm;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(grid_format)

BOOST_AUTO_TEST_CASE(normal_values_have_the_error_that_max_published) {
  constexpr std::array published{0.3634, 0.1188, 0.03744, 0.01154, 0.003490};
  std::mt19937 random(1);
  std::vector<float> values(100'000);
  std::ranges::generate(values, [&] { return std::normal_distribution<float>(0, 3)(random); });
  for (std::uint32_t bits = 1; bits <= published.size(); ++bits) {
    BOOST_TEST(grid_error(values, bits) == published.at(bits - 1),
               boost::test_tools::tolerance(0.1));
  }
  BOOST_TEST(grid_error(values, 8) < 2e-4);
  BOOST_TEST(grid_error(values, exact_bits) == 0);
}

BOOST_AUTO_TEST_CASE(what_is_left_is_shorter_than_the_values_for_any_size_shape_and_scale) {
  std::mt19937 random(2);
  for (const std::size_t size : {1, 7, 8, 9, 255, 256, 257, 1000}) {
    for (const auto scale : {1e-30F, 1.0F, 1e30F}) {
      std::vector<float> tailed(size);
      std::ranges::generate(tailed,
                            [&] { return scale * std::cauchy_distribution<float>()(random); });
      std::vector<float> single(size);
      single.back() = -scale;
      for (std::uint32_t bits = 1; bits <= max_grid_bits; ++bits) {
        BOOST_TEST(std::max(grid_error(tailed, bits), grid_error(single, bits)) < 1);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_group_of_zeros_stays_zero_beside_one_that_is_not) {
  std::vector<float> values(2 * grid_group);
  values.back() = 1;
  std::vector<float> sum(values.size());
  add_update(pack_grid(0, values, 1), 1, sum);
  BOOST_TEST(std::ranges::count(std::span(sum).first(grid_group), 0.0F) == 256);
}

BOOST_AUTO_TEST_CASE(the_bytes_are_those_that_the_manual_describes) {
  // Two bits, a scale of 2, and the codes 0, 1, 2 and 3.
  constexpr std::array<std::uint8_t, 5> bytes{2, 0x00, 0x40, 0b11'10'01'00, 0};
  std::vector<float> sum(4);
  add_update({0, block_format::grid, std::as_bytes(std::span(bytes))}, 1, sum);
  BOOST_TEST(sum == (std::vector<float>{-3, -1, 1, 3}));
}

BOOST_AUTO_TEST_CASE(a_damaged_block_is_refused_and_adds_nothing) {
  using bytes = std::vector<std::uint8_t>;
  for (const auto& damaged : {bytes{}, bytes{0, 0, 0x40}, bytes{9, 0, 0x40, 0}, bytes{1, 0, 0x40},
                              bytes{1, 0, 0x40, 0, 0}, bytes{1, 0x80, 0x7f, 0}}) {
    std::vector<float> sum(4);
    BOOST_CHECK_THROW(
        add_update({0, block_format::grid, std::as_bytes(std::span(damaged))}, 1, sum),
        protocol_error);
    BOOST_TEST(sum == std::vector<float>(4));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
