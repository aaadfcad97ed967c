#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/compress/packed_block.hpp"
#include "core/compress/selector.hpp"

// The bytes of `signs` and `patch` blocks. Each is one stream of bits, lowest first, padded with
// zeros to a whole byte:
//
//     count       Elias gamma of n + 1: z zeros, a one, and the z bits under the number's top bit
//     magnitudes  for signs with n > 0: a float, whose sign bit says that a second one follows for
//                 the negative entries
//     n entries   gap >> k zeros, a one, the low k bits of the gap; then a sign bit (set: negative)
//                 or, in a patch, the 32 bits of the value
//
// A gap counts the positions skipped. Both sides know the block's size, so the Rice parameter is
// not sent: k = floor(log2(max(1, (size - n) / (n + 1)))), which suits the mean gap.
// Blocks have fewer than 2^24 positions.

namespace covey {

struct sign_choice {
  position_list positions;
  float positive;  ///< The magnitude of each positive entry.
  float negative;
};

/// `values` is the whole block, and gives the signs.
packed_block encode_signs(std::uint32_t index, const sign_choice& choice,
                          std::span<const float> values);

/// `values` is the whole block.
packed_block encode_patch(std::uint32_t index, position_list positions,
                          std::span<const float> values);

/// No patch of `count` entries in a block of `size` is shorter.
std::size_t least_patch_bytes(std::size_t count, std::size_t size);

struct sparse_entry {
  std::uint32_t position;
  float value;
};

/// The entries of a `signs` or `patch` block of `size` positions, held in `scratch`. Throws
/// `protocol_error` if the bytes are damaged.
std::span<const sparse_entry> decode_sparse(const packed_block& block, std::size_t size,
                                            std::vector<sparse_entry>& scratch);

}  // namespace covey
