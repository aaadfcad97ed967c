#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/compress/compressor.hpp"
#include "core/compress/sum_code.hpp"
#include "core/sync/block_map.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// Packs a shard's download. Under compression the workers' model, which is the global one, trails
/// the shard's own. The gap between the two is the download's residue.
class downlink {
public:
  /// `own` is the shard's model. It must outlive the downlink, and extents are into it. Blocks may
  /// share it, so the shard must replace it with a copy before it changes one that is shared.
  downlink(const training_settings& settings, const std::shared_ptr<std::vector<float>>& own);

  /// Call before the shard changes these entries of its model, and `pack` after.
  void remember(extent place);

  /// What brings the workers' block up to date, or nearer to it.
  /// Without a compressor, a masked round's result travels in that round's `code`.
  packed_block pack(std::uint32_t index, layer_kind kind, extent place,
                    std::optional<sum_code> code = {});

  /// The model as the workers hold it.
  std::span<const float> shared() const { return shared_.empty() ? *own_ : shared_; }

  /// All of that block, as the workers hold it.
  packed_block whole(std::uint32_t index, extent place) const;

  /// That model, where it is a copy of its own, for a checkpoint to overwrite. Else empty.
  std::span<float> copy() { return shared_; }

private:
  const std::shared_ptr<std::vector<float>>& own_;
  std::vector<float> shared_;  ///< Empty where nothing is compressed.
  std::optional<compressor> compressor_;
  std::vector<float> change_;
  std::vector<float> residue_;
  std::vector<float> unused_residue_;
};

}  // namespace covey
