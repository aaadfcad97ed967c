#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/data/batch.hpp"
#include "core/data/source.hpp"

namespace covey {

/// An endless stream of a part's samples, cut into full batches that run across the ends of epochs.
/// The first epoch has the part's own order, and each later one a fresh shuffle.
class batch_source {
public:
  /// Neither the part nor the batch may be empty.
  batch_source(data_part part, std::size_t batch_size, std::uint64_t seed, std::uint64_t worker);

  /// Depends on `index` (from 0) alone, whatever was asked before, and allocates nothing. The view
  /// lasts until the next call.
  batch at(std::uint64_t index);

private:
  void enter(std::uint64_t epoch);

  data_part part_;
  std::uint64_t seed_;
  std::uint64_t worker_;
  std::uint64_t epoch_ = 0;
  std::vector<std::uint32_t> order_;
  std::vector<float> inputs_;
  std::vector<std::int32_t> labels_;
};

}  // namespace covey
