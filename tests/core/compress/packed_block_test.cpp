#include "core/compress/packed_block.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cstring>
#include <limits>
#include <random>

#include "core/compress/sparse_format.hpp"
#include "core/error.hpp"
#include "tests/core/maths/random_floats.hpp"

using namespace covey;
using testing::random_floats;

namespace {

using floats = std::vector<float>;
using bytes = std::vector<std::uint8_t>;
using positions = std::vector<std::uint32_t>;

bytes bytes_of(const packed_block& block) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(block.bytes.data());
  return {first, first + block.bytes.size()};
}

/// Why the download is refused, or nothing.
std::string refusal(block_format format, const bytes& content, std::span<float> model) {
  try {
    apply_download({7, format, std::as_bytes(std::span(content))}, model);
    return "";
  } catch (const protocol_error& error) {
    return error.what();
  }
}

bool refused_as(std::string_view cause, block_format format, const bytes& content,
                std::size_t size) {
  floats model(size);
  return refusal(format, content, model).find(cause) != std::string::npos && model == floats(size);
}

/// From bits in the order of the stream; spaces are for the reader.
bytes from_bits(std::string bits) {
  std::erase(bits, ' ');
  bytes result((bits.size() + 7) / 8);
  for (std::size_t i = 0; i < bits.size(); ++i) result[i / 8] |= (bits[i] - '0') << i % 8;
  return result;
}

constexpr auto two = "00000000000000000000000 00000001 0 ";
constexpr auto minus_two = "00000000000000000000000 00000001 1 ";
constexpr auto one = "00000000000000000000000 11111110 0 ";
constexpr auto infinity = "00000000000000000000000 11111111 0 ";

std::size_t any_block_size() {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, *rc::gen::element(20, 3000)));
}

/// Of any density, and sometimes crowded at the end, which makes one very long gap.
positions any_positions(std::size_t size) {
  std::mt19937_64 engine(*rc::gen::arbitrary<std::uint64_t>());
  std::bernoulli_distribution chosen(*rc::gen::element(0.0, 0.002, 0.05, 0.5, 0.96, 0.98, 1.0));
  positions result;
  for (auto i = *rc::gen::element<std::size_t>(0, 0, size * 3 / 4); i < size; ++i) {
    if (chosen(engine)) result.push_back(static_cast<std::uint32_t>(i));
  }
  return result;
}

packed_block any_sparse_block(std::size_t size) {
  const auto values = random_floats(size, 1);
  const auto chosen = any_positions(size);
  if (*rc::gen::arbitrary<bool>()) return encode_patch(0, chosen, values);
  return encode_signs(0, {chosen, 1, *rc::gen::element(1.0F, 2.0F)}, values);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(packed)

// Two of 20 positions make k = 2. The gaps are 1 and 9.
BOOST_AUTO_TEST_CASE(the_bytes_are_those_of_the_format) {
  floats values(20);
  values[1] = 1;
  values[11] = -2;
  const positions chosen{1, 11};
  const std::string count = "011 ";
  BOOST_TEST(bytes_of(encode_signs(0, {chosen, 2, 2}, values)) ==
             from_bits(count + two + "1 10 0  001 10 1"));
  BOOST_TEST(bytes_of(encode_signs(0, {chosen, 2, 1}, values)) ==
             from_bits(count + minus_two + one + "1 10 0  001 10 1"));
  BOOST_TEST(bytes_of(pack_exact(0, floats(20), values)) ==
             from_bits(count + "1 10 " + one + "001 10 " + minus_two));
}

BOOST_AUTO_TEST_CASE(unpacking_signs_adds_what_was_packed_times_the_weight) {
  BOOST_TEST(rc::check([] {
    const auto values = random_floats(any_block_size(), 1);
    const auto chosen = any_positions(values.size());
    const float negative = *rc::gen::element(0.0F, 3.0F, 5.0F);
    const auto block = encode_signs(0, {chosen, 3, negative}, values);
    floats sum(values.size(), 1);
    auto model = sum;
    auto expected_sum = sum;
    auto expected_model = sum;
    for (const auto i : chosen) {
      expected_sum[i] += values[i] > 0 ? 1.5F : -negative / 2;
      expected_model[i] += values[i] > 0 ? 3 : -negative;
    }
    add_update(block, 0.5F, sum);
    apply_download(block, model);
    RC_ASSERT(sum == expected_sum);
    RC_ASSERT(model == expected_model);
  }));
}

BOOST_AUTO_TEST_CASE(an_exact_block_is_the_smaller_format_and_restores_every_bit) {
  BOOST_TEST(rc::check([] {
    constexpr std::array odd{-0.0F, 1e-42F, std::numeric_limits<float>::quiet_NaN(), 9.0F};
    auto model = random_floats(any_block_size(), 1);
    for (std::size_t i = 0; i < model.size(); i += 3) model[i] = 0;
    auto after = model;
    const auto changed = any_positions(model.size());
    for (const auto i : changed) after[i] = odd[i % odd.size()];
    const auto block = pack_exact(0, model, after);
    const auto dense = after.size() * sizeof(float);
    const auto patch = encode_patch(0, changed, after).bytes.size();
    RC_ASSERT((block.format == block_format::patch) == (patch < dense));
    RC_ASSERT(block.bytes.size() == std::min(patch, dense));
    apply_download(block, model);
    RC_ASSERT(std::memcmp(model.data(), after.data(), dense) == 0);
  }));
}

BOOST_AUTO_TEST_CASE(each_damage_is_refused_by_name_and_changes_nothing) {
  constexpr auto signs = block_format::signs;
  const std::string count = "011 ";
  const std::string entries = "1 10 0  001 10 1";
  BOOST_TEST(refused_as("truncated", signs, {}, 20));
  BOOST_TEST(refused_as("truncated", signs, bytes(100), 20));
  BOOST_TEST(refused_as("trailing bits", signs, from_bits(count + two + entries + "1"), 20));
  BOOST_TEST(refused_as("past the end", signs, from_bits(count + two + "1 10 0 00001 01 1"), 20));
  BOOST_TEST(refused_as("non-finite", signs, from_bits(count + infinity + entries), 20));
  BOOST_TEST(refused_as("non-finite", signs, from_bits(count + minus_two + infinity), 20));
  BOOST_TEST(refused_as("negative", signs, from_bits(count + minus_two + minus_two), 20));
  BOOST_TEST(refused_as("more entries", signs, from_bits(count + two + entries), 1));
  BOOST_TEST(refused_as("truncated", block_format::dense, bytes(79), 20));
  BOOST_TEST(refused_as("trailing bytes", block_format::dense, bytes(84), 20));
  BOOST_TEST(refused_as("wrong format", static_cast<block_format>(3), bytes(80), 20));
}

BOOST_AUTO_TEST_CASE(a_patch_is_no_update) {
  floats sum(20);
  BOOST_CHECK_EXCEPTION(add_update(pack_exact(4, sum, sum), 1, sum), protocol_error,
                        [](const auto& error) {
                          return std::string(error.what()).starts_with("block 4 has the wrong");
                        });
}

BOOST_AUTO_TEST_CASE(a_shortened_or_lengthened_block_is_refused) {
  BOOST_TEST(rc::check([](std::uint8_t extra) {
    const auto size = any_block_size();
    const auto block = any_sparse_block(size);
    auto content = bytes_of(block);
    content.push_back(extra);
    RC_ASSERT(refused_as("trailing bytes", block.format, content, size));
    content.resize(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, block.bytes.size())));
    RC_ASSERT(refused_as("truncated", block.format, content, size));
  }));
}

BOOST_AUTO_TEST_CASE(flipped_bits_are_refused_or_stay_within_the_block) {
  BOOST_TEST(rc::check([](std::uint64_t seed) {
    constexpr std::size_t margin = 4096;
    const auto size = any_block_size();
    const auto block = any_sparse_block(size);
    std::mt19937_64 engine(seed);
    for (int trial = 0; trial < 50; ++trial) {
      auto content = bytes_of(block);
      for (int flip = 0; flip <= trial % 3; ++flip) {
        content[engine() % content.size()] ^= 1 << engine() % 8;
      }
      floats memory(size + 2 * margin);
      const auto model = std::span(memory).subspan(margin, size);
      if (refusal(block.format, content, model).empty()) std::fill(model.begin(), model.end(), 0);
      RC_ASSERT(memory == floats(memory.size()));
    }
  }));
}

BOOST_AUTO_TEST_SUITE_END()
