#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/compress/compressor.hpp"
#include "core/sync/block_map.hpp"

namespace covey {

/// Packs a worker's updates, and keeps what a compressor left unsent. That residue changes only on
/// a commit, so an update that has to be sent again comes out the same.
class uplink {
public:
  uplink(const compression_settings& settings, std::size_t parameters);

  packed_block pack(std::uint32_t index, const block& where, std::span<const float> update);

  /// The round's blocks, which must all have been packed, were taken into the global model.
  void commit() { std::swap(residue_, next_residue_); }

  /// As of the last commit, for a checkpoint to read or overwrite.
  std::span<float> residue() { return residue_; }

  /// Of what the update just packed leaves behind.
  double residue_norm() const;

private:
  std::optional<compressor> compressor_;
  std::vector<float> residue_;
  std::vector<float> next_residue_;
};

}  // namespace covey
