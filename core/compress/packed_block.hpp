#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace covey {

enum class block_format : std::uint8_t {
  dense,    ///< Every value, as a float.
  patch,    ///< Some positions, each with its exact value.
  signs,    ///< Some positions, each with a sign; the magnitudes are shared.
  grid,     ///< Every value, in one to eight bits.
  masked,   ///< A worker's part of a secure sum.
  strided,  ///< Positions at even distances, in up to 16 bits.
};

/// One block of an update or of the model, as it travels. Copies share the bytes.
struct packed_block {
  std::uint32_t index = 0;
  block_format format = block_format::dense;
  std::span<const std::byte> bytes;  ///< Aligned for floats.
  /// Keeps `bytes` alive. For a received block this is the message, whose credit goes back to the
  /// sender when its last block is dropped.
  std::shared_ptr<const void> owner;
  /// Of a download under `auto`: it includes the block that its receiver sent last.
  bool merged = false;
};

packed_block pack_dense(std::uint32_t index, std::span<const float> values);

/// A block that turns `before` into `after` under `apply_download`, bit for bit. It is a patch if
/// that is smaller than a dense block.
packed_block pack_exact(std::uint32_t index, std::span<const float> before,
                        std::span<const float> after);

// Both take a target of the size that was packed. For a damaged block they throw `protocol_error`
// and leave the target as it was.

/// Adds `weight` times the update that the block holds. It refuses a patch.
void add_update(const packed_block& block, float weight, std::span<float> sum);

/// The squared norm of the update that a dense block or one of signs holds.
double update_norm_squared(const packed_block& block, std::size_t size);
/// Brings a copy of the global model up to date: exact values replace, and the others add.
void apply_download(const packed_block& block, std::span<float> model);

}  // namespace covey
