#pragma once

#include <array>
#include <cstdint>

#include "core/partition/partition.hpp"
#include "core/partition/stage_index.hpp"

namespace covey {

/// What all the links out of a node, or all those into it, can carry in a period. A tensor cannot
/// be divided among links, so tensors and links are each rounded down to whole units. There are two
/// units: the two largest sizes of tensor that some link carries.
class link_room {
public:
  using units = std::array<std::uint8_t, 2>;

  /// `side` is `egress` or `ingress`.
  link_room(const stage_index& index, std::size_t node, resource_kind side, double period);

  bool carries(double bytes) const { return bytes != no_limit && bytes <= most_bytes_; }

  /// Adds a tensor to `used`. False only if the links cannot carry all that was added.
  bool add(units& used, double bytes) const;

  static bool within(units a, units b) { return a[0] <= b[0] && a[1] <= b[1]; }

private:
  double most_bytes_ = 0;
  std::array<double, 2> unit_bytes_{no_limit, no_limit};  ///< Infinite where nothing is counted.
  units room_{};
};

}  // namespace covey
