#include "core/maths/vector.hpp"

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "tests/core/maths/allocation_count.hpp"

using namespace covey;
using floats = std::vector<float>;

BOOST_AUTO_TEST_CASE(vector_functions_give_results_worked_by_hand) {
  floats a{4, 6, 13};
  subtract(a, floats{1, 2, 1}, a);
  BOOST_TEST(a == (floats{3, 4, 12}));
  BOOST_TEST(norm_squared(a) == 169);
  add_scaled(a, -0.5F, floats{2, 2, 4});
  BOOST_TEST(a == (floats{2, 3, 10}));
}

BOOST_AUTO_TEST_CASE(a_norm_neither_overflows_nor_loses_small_entries) {
  BOOST_TEST(norm_squared(floats{0x1p100F}) == 0x1p200);
  floats values(1001, 1);
  values[0] = 0x1p20F;
  BOOST_TEST(norm_squared(values) == 0x1p40 + 1000);
}

BOOST_AUTO_TEST_CASE(empty_vectors_are_accepted) {
  subtract({}, {}, {});
  add_scaled({}, 1, {});
  BOOST_TEST(norm_squared({}) == 0);
  BOOST_TEST(all_finite({}));
}

BOOST_AUTO_TEST_CASE(vectors_of_different_sizes_are_refused) {
  floats two(2);
  floats three(3);
  BOOST_CHECK_THROW(subtract(two, three, two), std::invalid_argument);
  BOOST_CHECK_THROW(subtract(two, two, three), std::invalid_argument);
  BOOST_CHECK_THROW(add_scaled(three, 1, two), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(vector_functions_do_not_allocate) {
  floats a;
  BOOST_TEST(testing::allocations_in([&] { a.resize(1003, 1); }) == 1);
  floats b = a;
  BOOST_TEST(testing::allocations_in([&] {
               subtract(a, b, b);
               add_scaled(b, 2, a);
               norm_squared(b);
               all_finite(b);
             }) == 0);
}

BOOST_AUTO_TEST_CASE(the_widest_instruction_set_of_the_cpu_is_chosen) {
#ifdef __x86_64__
  std::string_view expected = __builtin_cpu_supports("avx2") ? "avx2" : "sse2";
#else
  std::string_view expected = "baseline";
#endif
  if (const char* emulated = std::getenv("COVEY_TEST_INSTRUCTION_SET")) expected = emulated;
  BOOST_TEST(instruction_set() == expected);
}
