#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>

#include "core/error.hpp"
#include "core/maths/sha256.hpp"
#include "core/pipeline/file_cache.hpp"
#include "core/pipeline/reorder_buffer.hpp"
#include "core/pipeline/stage_inputs.hpp"
#include "tests/support/scratch_folder.hpp"

namespace covey {
namespace {

tensor_value scalar(std::uint64_t value) {
  return owning(element_type::uint64, {}, std::vector{value});
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_item_has_one_result_in_order_whatever_is_late_or_lost) {
  constexpr std::uint64_t items = 60;
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    reorder_buffer buffer;
    admission_rules rules{1, 5, {1, 3}, {7, 8}, 1 + seed % 4};
    buffer.begin(rules);
    buffer.on(input_end{items});
    std::vector<labelled_tensor> in_flight;
    std::uint64_t next = 0;
    while (!buffer.finished()) {
      for (const auto& [generation, first, lane, oldest, more] : buffer.admit()) {
        BOOST_TEST_REQUIRE((more < rules.bundle && first + more < next + rules.window));
        for (auto item = first; item <= first + more; ++item) {
          buffer.on(item_notice{item, {.number = item}}, {});
          for (const auto tensor : rules.outputs)
            in_flight.push_back({{generation, item, oldest, tensor}, scalar(item * tensor)});
        }
      }
      std::ranges::shuffle(in_flight, random);
      if (random() % 20 == 0) {
        in_flight.resize(in_flight.size() / 2);
        for (auto& late : in_flight) late.value = scalar(999);
        ++rules.generation;
        buffer.begin(rules);
        continue;
      }
      BOOST_TEST_REQUIRE(!in_flight.empty());
      buffer.on(in_flight.back(), {});
      in_flight.pop_back();
      for (; const auto result = buffer.take(); ++next) {
        BOOST_TEST_REQUIRE(result->facts.number == next);
        BOOST_TEST_REQUIRE(result->outputs.at(0).as<std::uint64_t>()[0] == next * 7);
        BOOST_TEST_REQUIRE(result->outputs.at(1).as<std::uint64_t>()[0] == next * 8);
      }
    }
    BOOST_TEST(next == items);
  }
}

BOOST_AUTO_TEST_CASE(replicas_get_items_in_proportion_to_their_speed) {
  reorder_buffer buffer;
  buffer.begin({1, 40, {1, 3}, {0}});
  BOOST_TEST(std::ranges::count(buffer.admit(), 1U, &admission::lane) == 30);
}

BOOST_AUTO_TEST_CASE(a_stage_runs_once_it_has_all_inputs_and_forgets_items_that_are_over) {
  stage_inputs inputs({{.inputs = {1, 2}}, {.inputs = {2}}});
  BOOST_TEST(inputs.put({{1, 0, 0, 1}, scalar(1)}).empty());
  BOOST_TEST(inputs.put({{1, 1, 0, 2}, scalar(2)}).size() == 1U);
  const auto runs = inputs.put({{1, 1, 1, 1}, scalar(3)});
  BOOST_TEST_REQUIRE(runs.size() == 1U);
  BOOST_TEST(runs[0].inputs.at(0).as<std::uint64_t>()[0] == 3U);
  BOOST_TEST(runs[0].inputs.at(1).as<std::uint64_t>()[0] == 2U);
  BOOST_TEST(inputs.waiting() == 0U);
}

BOOST_AUTO_TEST_CASE(a_tensor_of_any_size_is_whole_again_after_its_parts) {
  for (const std::size_t size : {std::size_t{0}, max_part_bytes, 2 * max_part_bytes + 1}) {
    std::vector<std::uint8_t> bytes(size);
    std::iota(bytes.begin(), bytes.end(), 0);
    tensor_assembler assembler;
    labelled_tensor whole;
    const auto parts =
        cut_into_parts(1, {{}, owning(element_type::uint8, {std::ssize(bytes)}, bytes)});
    for (const auto& part : parts) whole = assembler.add(part).value_or(labelled_tensor{});
    BOOST_TEST(whole.value.shape == tensor_shape{std::ssize(bytes)});
    BOOST_TEST(std::ranges::equal(whole.value.as<std::uint8_t>(), bytes));
    if (parts.size() > 1) BOOST_CHECK_THROW(assembler.add(parts.back()), protocol_error);
  }
}

BOOST_AUTO_TEST_CASE(the_cache_holds_only_files_that_have_their_hash) {
  const testing::scratch_folder folder;
  const file_cache cache(folder.path());
  const auto bytes = std::as_bytes(std::span("weights"));
  const file_id file{sha256_hex(bytes), bytes.size()};
  BOOST_CHECK_THROW(file_cache::download(cache, file).append(std::as_bytes(std::span("heights"))),
                    protocol_error);
  BOOST_TEST(!file_cache::download(cache, file).append(bytes.first(3)));
  BOOST_TEST(std::filesystem::is_empty(folder.path()));
  BOOST_TEST(file_cache::download(cache, file).append(bytes));
  BOOST_TEST(cache.has(file));
  std::ofstream(cache.path_of(file), std::ios::app) << '!';
  BOOST_TEST(!cache.has(file));
}

}  // namespace covey
