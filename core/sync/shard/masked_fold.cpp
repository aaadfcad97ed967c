#include "core/sync/shard/masked_fold.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/privacy/masks.hpp"

namespace covey {

void masked_fold::open(const sum_code& code) {
  code_ = code;
  std::ranges::fill(sums_, 0);
}

void masked_fold::unmask(std::uint32_t index, extent place, const unmasking& keys,
                         std::span<float> mean) {
  if (keys.seeds.empty()) return;
  for (const auto& bytes : keys.seeds) {
    secret seed;
    if (bytes.size() != seed.size()) throw protocol_error("a seed has {} bytes", bytes.size());
    std::ranges::copy(bytes, seed.begin());
    apply_mask(seed, {mask_use::block, index}, mask_sign::subtract, sums_at(place));
  }
  add_levels(sums_at(place), code_, keys.ranges.at(index) / code_.top_level(), mean);
}

}  // namespace covey
