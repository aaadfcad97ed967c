#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <string>
#include <string_view>

#include "core/data/source.hpp"
#include "core/error.hpp"

namespace covey::testing {

/// `work` must throw an input_error whose message has all of `phrases`.
inline void expect_refusal(const std::function<void()>& work,
                           std::initializer_list<std::string_view> phrases) {
  std::string message = "accepted";
  try {
    work();
  } catch (const input_error& error) {
    message = error.what();
  }
  for (const auto phrase : phrases) {
    BOOST_TEST(message.find(phrase) != std::string::npos, message << ": lacks " << phrase);
  }
}

/// Sample i has the one pixel i % 256, and the label i % classes.
inline data_part numbered_samples(std::size_t count, std::size_t classes) {
  std::vector<std::uint8_t> pixels(count);
  std::iota(pixels.begin(), pixels.end(), 0);
  std::vector<std::int32_t> labels(count);
  for (std::size_t i = 0; i < count; ++i) labels[i] = static_cast<std::int32_t>(i % classes);
  data_part part{std::make_shared<dataset>(sample_shape{1, 1, 1}, pixels, labels),
                 std::vector<std::uint32_t>(count)};
  std::iota(part.indices.begin(), part.indices.end(), 0);
  return part;
}

}  // namespace covey::testing
