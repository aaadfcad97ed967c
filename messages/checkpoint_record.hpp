#pragma once

#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "core/sync/block_map.hpp"
#include "core/train/run_checkpoint.hpp"

namespace covey {

/// Raised whenever a record changes its meaning.
inline constexpr std::uint32_t checkpoint_version = 1;

struct format_version {
  std::uint32_t number = checkpoint_version;
};

/// At most `max_block_size` floats of an array. For a shard's array `index` names a block of the
/// model; any other array is cut evenly, and its pieces are counted from 0.
struct state_piece {
  state_part part = state_part::model;
  std::uint32_t index = 0;
  std::span<const float> values;
};

using checkpoint_record =
    std::variant<format_version, state_piece, run_checkpoint, worker_checkpoint>;

/// Well above a piece, and above the header of the largest cluster and model.
inline constexpr std::size_t max_record_bytes = std::size_t{16} << 20;

/// A Cap'n Proto message with its segment table.
std::vector<std::byte> encode_record(const checkpoint_record& record);

/// Takes any bytes that are aligned to 8; a piece points into them. Throws `protocol_error`.
checkpoint_record decode_record(std::span<const std::byte> bytes);

}  // namespace covey
