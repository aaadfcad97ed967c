#include "core/maths/random.hpp"

#include <array>
#include <boost/test/unit_test.hpp>
#include <map>
#include <set>

using covey::purpose;
using covey::random_stream;

BOOST_AUTO_TEST_CASE(streams_that_differ_in_any_argument_differ) {
  std::set<std::uint64_t> firsts;
  for (std::uint64_t i = 0; i < 1000; ++i) {
    for (const auto use : {purpose::split, purpose::shuffle}) {
      firsts.insert(random_stream(i % 10, use, i / 10 % 10, i / 100).next());
    }
  }
  BOOST_TEST(firsts.size() == 2000);
}

BOOST_AUTO_TEST_CASE(a_shuffle_gives_every_order_equally_often) {
  random_stream random(0, purpose::shuffle);
  std::map<std::array<int, 3>, int> counts;
  for (int i = 0; i < 60'000; ++i) {
    std::array items{0, 1, 2};
    random.shuffle(std::span<int>(items));
    ++counts[items];
  }
  BOOST_TEST(counts.size() == 6);
  for (const auto& entry : counts) BOOST_TEST(std::abs(entry.second - 10'000) < 400);
}
