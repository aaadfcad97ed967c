#include "core/data/batches.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "core/data/split.hpp"
#include "tests/core/data/expectations.hpp"
#include "tests/core/maths/allocation_count.hpp"

using namespace covey;
using testing::numbered_samples;
using label_list = std::vector<std::int32_t>;

namespace {

/// With as many classes as samples, a label says which sample it is.
label_list labels_of(batch_source& source, std::uint64_t first, std::uint64_t count = 1) {
  label_list labels;
  for (auto index = first; index < first + count; ++index) {
    const auto next = source.at(index).labels;
    labels.insert(labels.end(), next.begin(), next.end());
  }
  return labels;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(batches)

BOOST_AUTO_TEST_CASE(the_first_epoch_has_the_parts_order_and_each_label_its_pixels) {
  batch_source source({numbered_samples(256, 256).samples, {255, 51, 0, 102}}, 2, 0, 0);
  BOOST_TEST(labels_of(source, 0, 2) == (label_list{255, 51, 0, 102}));
  const auto inputs = source.at(0).inputs;
  BOOST_TEST(std::vector(inputs.begin(), inputs.end()) == (std::vector{1.0F, 0.2F}));
}

BOOST_AUTO_TEST_CASE(each_epoch_is_a_fresh_order_of_every_sample_whatever_the_batch_size) {
  const auto part = numbered_samples(20, 20);
  for (const std::size_t size : {3, 20, 30}) {
    batch_source source(part, size, 0, 0);
    const auto stream = labels_of(source, 0, 120 / size);
    BOOST_REQUIRE(stream.size() == 120);
    std::set<label_list> orders;
    for (auto epoch = stream.begin(); epoch != stream.end(); epoch += 20) {
      BOOST_TEST(std::is_permutation(epoch, epoch + 20, part.indices.begin()));
      orders.emplace(epoch, epoch + 20);
    }
    BOOST_TEST(orders.size() == 6);
  }
}

BOOST_AUTO_TEST_CASE(a_batch_does_not_depend_on_what_was_asked_before) {
  const auto part = numbered_samples(20, 20);
  batch_source used(part, 7, 1, 2);
  for (const std::uint64_t index : {9, 2, 2, 0, 1'000'000, 3}) {
    batch_source fresh(part, 7, 1, 2);
    BOOST_TEST(labels_of(used, index) == labels_of(fresh, index));
  }
}

BOOST_AUTO_TEST_CASE(later_epochs_differ_by_seed_and_by_worker) {
  const auto second_epoch = [](std::uint64_t seed, std::uint64_t worker) {
    batch_source source(numbered_samples(20, 20), 20, seed, worker);
    return labels_of(source, 1);
  };
  BOOST_TEST(second_epoch(0, 0) != second_epoch(1, 0));
  BOOST_TEST(second_epoch(0, 0) != second_epoch(0, 1));
}

BOOST_AUTO_TEST_CASE(k_workers_first_see_the_batches_of_one_worker_with_k_times_the_batch) {
  constexpr std::size_t workers = 5;
  constexpr std::size_t size = 4;
  const auto whole = numbered_samples(213, 213);
  const auto parts = split(whole, {.seed = 9}, workers);
  batch_source alone(split(whole, {.seed = 9}, 1)[0], workers * size, 9, 0);
  for (std::uint64_t index = 0; index < 213 / (workers * size); ++index) {
    std::multiset<std::int32_t> together;
    for (std::size_t worker = 0; worker < workers; ++worker) {
      batch_source source(parts[worker], size, 9, worker);
      for (const auto label : source.at(index).labels) together.insert(label);
    }
    const auto expected = alone.at(index).labels;
    BOOST_TEST(together == std::multiset(expected.begin(), expected.end()));
  }
}

BOOST_AUTO_TEST_CASE(a_batch_allocates_nothing_even_in_a_new_epoch) {
  batch_source source(numbered_samples(20, 20), 7, 0, 0);
  BOOST_TEST(testing::allocations_in([&] { source.at(2); }) == 0);
}

BOOST_AUTO_TEST_CASE(an_empty_part_or_batch_is_refused) {
  BOOST_CHECK_THROW(batch_source(numbered_samples(0, 1), 1, 0, 0), std::invalid_argument);
  BOOST_CHECK_THROW(batch_source(numbered_samples(1, 1), 0, 0, 0), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
