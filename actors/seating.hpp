#pragma once

#include <cstddef>
#include <variant>
#include <vector>

#include "actors/net/link.hpp"
#include "actors/topology.hpp"

namespace covey {

struct place {
  const node_spec* spec = nullptr;
  bool taken = false;
};

/// Which of a job's places a node may take, or why none.
std::variant<std::size_t, refusal> choose_place(const std::vector<place>& places, const link& from,
                                                const hello& greeting);

}  // namespace covey
