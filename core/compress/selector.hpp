#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace covey {

/// Positions in a block, ascending.
using position_list = std::span<const std::uint32_t>;

/// The vectorised passes that pick entries of a block, with their scratch space. A result lasts
/// until the next call that returns its type. Used by one thread.
class selector {
public:
  /// Sets sum = a + b, and returns the largest |sum| of each bin. The last bin may be short.
  std::span<const float> add_with_peaks(std::span<const float> a, std::span<const float> b,
                                        std::span<float> sum, std::size_t bin);

  /// The positions where x is not zero and |x + boost| reaches the threshold of its bin. An empty
  /// boost counts as zeros.
  position_list reaching(std::span<const float> x, std::span<const float> boost, std::size_t bin,
                         std::span<const float> thresholds);

  /// In each bin, the first entry that is not zero and whose magnitude reaches the threshold.
  position_list first_reaching(std::span<const float> x, std::size_t bin,
                               std::span<const float> thresholds);

  /// The `count` largest magnitudes, or all that are not zero if those are fewer. Of equal ones,
  /// the earlier wins.
  position_list largest(std::span<const float> x, std::size_t count);

  /// The positions where the bits of a and b differ.
  position_list changed(std::span<const float> a, std::span<const float> b);

private:
  std::uint32_t* position_buffer(std::size_t entries);
  float estimate_threshold(std::span<const float> x, std::size_t count);

  std::vector<float> peaks_;
  std::vector<float> values_;
  std::vector<std::uint32_t> positions_;
};

}  // namespace covey
