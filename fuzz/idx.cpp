// The length of the labels file, that file, then the images file.

#include "core/data/idx.hpp"

#include <algorithm>
#include <array>

#include "fuzz/target.hpp"
#include "tests/support/idx_writer.hpp"

namespace covey::fuzz {

std::vector<std::string> seeds() {
  const std::array<std::uint8_t, 12> values{0, 1, 2, 3};
  const auto labels = testing::idx_bytes({2}, std::span(values).first(2));
  const auto start = static_cast<char>(labels.size()) + labels;
  return {start + testing::idx_bytes({2, 2, 3}, values),
          start + testing::idx_bytes({2, 3, 1, 2}, values)};
}

void consume(bytes input) {
  const std::size_t wanted = take_byte(input);
  const auto length = std::min(wanted, input.size());
  const auto samples = read_idx(
      {as_file("images", input.subspan(length)), as_file("labels", input.first(length))});
  require(samples.size() > 0 && samples.classes() > 0, "a data set is never empty");
}

}  // namespace covey::fuzz
