#pragma once

#include "core/layout.hpp"
#include "core/privacy/protocol.hpp"

namespace covey {

/// A shard's sum of masked blocks. Extents are into the shard's buffers.
class masked_fold {
public:
  explicit masked_fold(std::size_t parameters) : sums_(parameters) {}

  /// Forgets the sum so far.
  void open(const sum_code& code);
  const sum_code& code() const { return code_; }
  /// Throws `protocol_error`, and then adds nothing.
  void add(extent place, const packed_block& block) {
    add_masked(block, code_.bits, sums_at(place));
  }
  /// Adds that block of the members' mean update to `mean`.
  void unmask(std::uint32_t index, extent place, const unmasking& keys, std::span<float> mean);

private:
  std::span<std::uint16_t> sums_at(extent place) {
    return std::span(sums_).subspan(place.offset, code_.entries_of(place.size));
  }

  sum_code code_;
  std::vector<std::uint16_t> sums_;
};

}  // namespace covey
