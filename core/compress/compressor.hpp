#pragma once

#include <cstdint>
#include <span>

#include "core/compress/packed_block.hpp"
#include "core/compress/selector.hpp"
#include "core/layout.hpp"

namespace covey {

enum class compressor_kind : std::uint8_t { none, adacomp, local_selection, dryden, ternary };

struct compression_settings {
  compressor_kind kind = compressor_kind::none;
  /// Entries in a bin of AdaComp or Local Selection.
  std::uint32_t convolution_bin = 50;
  std::uint32_t dense_bin = 500;
  /// Of a block's entries, for Dryden and ternary: rounded to the nearest count, and at least one.
  double share = 0.05;
};

/// Turns blocks of an update into signs and shared magnitudes. Used by one thread.
class compressor {
public:
  /// Throws `std::invalid_argument` for `none`, an empty bin, or a share outside (0, 1].
  explicit compressor(const compression_settings& settings);

  /// Packs part of residue + update, and writes the rest to `next_residue`. The spans are disjoint,
  /// equally long and not empty, and the inputs finite. The result depends on the arguments alone.
  packed_block pack(std::uint32_t index, layer_kind kind, std::span<const float> update,
                    std::span<const float> residue, std::span<float> next_residue);

private:
  compression_settings settings_;
  selector selector_;
};

}  // namespace covey
