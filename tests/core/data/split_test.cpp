#include "core/data/split.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

#include "tests/core/data/expectations.hpp"

using namespace covey;
using enum split_kind;
using testing::expect_refusal;
using testing::numbered_samples;

namespace {

int count_of(std::int32_t wanted, const data_part& part) {
  int count = 0;
  for (const auto index : part.indices) count += part.samples->labels()[index] == wanted ? 1 : 0;
  return count;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(splits)

BOOST_AUTO_TEST_CASE(every_sample_goes_to_one_worker_and_nobody_is_left_empty) {
  BOOST_TEST(rc::check([](std::uint64_t seed) {
    const auto workers = *rc::gen::inRange<std::size_t>(1, 30);
    const auto count = workers + *rc::gen::inRange<std::size_t>(0, 200);
    auto whole = numbered_samples(count + 5, *rc::gen::inRange<std::size_t>(1, 11));
    whole.indices.erase(whole.indices.begin() + 1, whole.indices.begin() + 6);
    for (const auto kind : {iid, sorted, label, dirichlet}) {
      const split_settings settings{.kind = kind,
                                    .share = *rc::gen::element(0.0, 0.33, 0.6, 1.0),
                                    .alpha = *rc::gen::element(1e-320, 1e-4, 0.5, 1e3, 1e308),
                                    .seed = seed};
      const auto parts = split(whole, settings, workers);
      RC_ASSERT(parts.size() == workers);
      std::vector<std::uint32_t> dealt;
      for (const auto& part : parts) {
        RC_ASSERT(part.indices.size() >= (kind == dirichlet ? 1 : count / workers));
        dealt.insert(dealt.end(), part.indices.begin(), part.indices.end());
      }
      std::sort(dealt.begin(), dealt.end());
      RC_ASSERT(dealt == whole.indices);
    }
  }));
}

BOOST_AUTO_TEST_CASE(the_seed_alone_decides_a_split) {
  const auto whole = numbered_samples(100, 10);
  for (const auto kind : {iid, sorted, label, dirichlet}) {
    const auto first_part = [&](std::uint64_t seed) {
      return split(whole, {.kind = kind, .seed = seed}, 3)[0].indices;
    };
    BOOST_TEST(first_part(1) == first_part(1));
    BOOST_TEST(first_part(1) != first_part(2));
  }
}

// Two labels in equal numbers and random order change from one sample to the next half of the time.
BOOST_AUTO_TEST_CASE(a_part_comes_shuffled) {
  for (const auto kind : {iid, sorted, label, dirichlet}) {
    const auto order = split(numbered_samples(2000, 2), {.kind = kind}, 1)[0].indices;
    int changes = 0;
    for (std::size_t i = 1; i < order.size(); ++i) changes += order[i] % 2 != order[i - 1] % 2;
    BOOST_TEST(std::abs(changes - 1000) < 100);
  }
}

// Of a worker's 2,000 samples, 1,200 are of its own two labels and 800 of all ten.
BOOST_AUTO_TEST_CASE(sorted_hands_out_its_share_in_label_order_and_the_rest_evenly) {
  const auto parts = split(numbered_samples(10'000, 10), {.kind = sorted, .share = 0.6}, 5);
  for (int worker = 0; worker < 5; ++worker) {
    for (int each = 0; each < 10; ++each) {
      const int expected = each / 2 == worker ? 600 + 80 : 80;
      BOOST_TEST(std::abs(count_of(each, parts[worker]) - expected) < 70);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_label_goes_to_as_few_workers_as_can_hold_it) {
  const auto parts = split(numbered_samples(1000, 4), {.kind = label, .label = 2}, 10);
  std::vector<int> counts(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) counts[i] = count_of(2, parts[i]);
  BOOST_TEST(counts == (std::vector{100, 100, 50, 0, 0, 0, 0, 0, 0, 0}));
  for (const int other : {0, 1, 3}) BOOST_TEST(std::abs(count_of(other, parts[9]) - 33) < 18);
}

// One of K shares of a Dirichlet(alpha) has the mean 1 / K and the variance
// (K - 1) / (K^2 (K alpha + 1)).
BOOST_AUTO_TEST_CASE(dirichlet_shares_have_the_variance_of_the_distribution) {
  constexpr int classes = 500;
  constexpr int each = 200;
  const auto whole = numbered_samples(std::size_t{classes} * each, classes);
  for (const double alpha : {0.05, 0.5, 5.0}) {
    double variance = 0;
    for (const auto& part : split(whole, {.kind = dirichlet, .alpha = alpha}, 4)) {
      std::vector<double> shares(classes);
      for (const auto index : part.indices) shares[index % classes] += 1.0 / each;
      for (const double share : shares) variance += std::pow(share - 0.25, 2) / (4 * classes);
    }
    BOOST_TEST(variance == 3 / (16 * (4 * alpha + 1)), boost::test_tools::tolerance(0.1));
  }
}

BOOST_AUTO_TEST_CASE(an_impossible_split_is_refused) {
  const auto whole = numbered_samples(6, 3);
  expect_refusal([&] { split(whole, {}, 7); }, {"7 workers", "6 training samples"});
  expect_refusal([&] { split(whole, {.kind = label, .label = 3}, 2); }, {"label 3"});
  expect_refusal([&] { split(whole, {.kind = sorted, .share = 60}, 2); }, {"share is 60"});
  expect_refusal([&] { split(whole, {.kind = dirichlet, .alpha = 0}, 2); }, {"alpha is 0"});
}

BOOST_AUTO_TEST_SUITE_END()
