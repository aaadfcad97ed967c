#pragma once

#include <optional>
#include <vector>

#include "core/compress/compressor.hpp"
#include "core/compress/grid_format.hpp"
#include "core/sync/block_map.hpp"

namespace covey {

/// The bits for a tensor of `size` entries, where the model's largest gets `bits`. A small tensor
/// matters more for each entry and costs little, so it gets one more for each factor of sixteen.
std::uint32_t bits_for_tensor(std::uint32_t bits, std::size_t size, std::size_t largest);

/// The bytes of a whole update.
std::size_t update_size(const block_map& blocks, std::uint32_t bits);

/// Packs the updates of `auto`, in either direction. It keeps no residue: what it leaves out stays
/// where the update came from.
class update_coder {
public:
  /// A `method` other than none takes the place of the grid. `blocks` must outlive the coder.
  update_coder(const block_map& blocks, const compression_settings& method);

  /// `exact_bits` sends everything, whatever the method.
  packed_block pack(std::uint32_t index, std::span<const float> values, std::uint32_t bits);

private:
  const block_map& blocks_;
  std::optional<compressor> compressor_;
  std::vector<float> zeros_;
  std::vector<float> left_out_;
};

}  // namespace covey
