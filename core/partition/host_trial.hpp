#pragma once

#include <vector>

#include "core/partition/stage_index.hpp"
#include "core/units.hpp"

namespace covey {

/// A tensor that a trial counts holds one of a few slots while it is in use.
struct slot_use {
  std::size_t slot = 0;
  double bytes = 0;
  bool last = false;  ///< No later layer reads it.
};

struct layer_slots {
  std::vector<slot_use> reads;
  std::vector<slot_use> makes;
};

/// By layer. The largest tensors get slots first.
std::vector<layer_slots> assign_slots(const stage_index& index);

/// False only if no placement within the period has the layer on the node. It takes that node's
/// point of view: the node must run each neighbouring layer too, or spend splits and room on its
/// own links to be rid of it. Each stage elsewhere gets the whole of the fastest other node. After
/// the deadline it is true.
bool host_may_fit(const stage_index& index, const std::vector<layer_slots>& slots, std::size_t node,
                  std::size_t layer, double period, instant deadline);

}  // namespace covey
