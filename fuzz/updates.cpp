// The format and the use, the block's size, then a packed block.

#include <algorithm>
#include <array>

#include "core/compress/grid_format.hpp"
#include "core/compress/sparse_format.hpp"
#include "core/error.hpp"
#include "fuzz/target.hpp"

namespace covey::fuzz {
namespace {

constexpr unsigned formats = 4;

std::size_t block_size(unsigned code) { return 1 + 4 * code; }

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (const char code : {char{3}, char{20}}) {
    std::vector<float> values(block_size(code), 1);
    values[4] = -2;
    constexpr std::array<std::uint32_t, 3> positions{0, 4, 9};
    for (const auto& block :
         {pack_dense(0, values), encode_patch(0, positions, values),
          encode_signs(0, {positions, 1, 2}, values), pack_grid(0, values, 3)}) {
      const auto use = block.format == block_format::grid ? formats : 0;  // It is only ever added.
      const auto choice = static_cast<char>(use + static_cast<unsigned>(block.format));
      all.push_back(std::string{choice, code} + text_of(block.bytes));
    }
  }
  return all;
}

void consume(bytes input) {
  const auto choice = take_byte(input);
  std::vector<float> target(block_size(take_byte(input)), 1);
  const std::vector<std::byte> aligned(input.begin(), input.end());
  const packed_block block{0, static_cast<block_format>(choice % formats), aligned};
  try {
    choice / formats % 2 == 0 ? apply_download(block, target) : add_update(block, 0.5F, target);
  } catch (const protocol_error&) {
    require(std::ranges::all_of(target, [](float value) { return value == 1; }),
            "a damaged block leaves the target as it was");
    throw;
  }
}

}  // namespace covey::fuzz
