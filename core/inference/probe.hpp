#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/units.hpp"

namespace covey {

/// Each layer's time on this machine, with synthetic weights, holding one small piece of the model
/// at a time. The sum over a run of layers predicts that stage. With one thread the times are CPU
/// times, which other processes hardly disturb. A layer that does not fit in `memory` resident
/// bytes is estimated from its FLOPs. Throws `protocol_error` for a damaged probe.
std::vector<seconds> time_probe(std::span<const std::byte> probe, int threads,
                                std::optional<std::uint64_t> memory);

}  // namespace covey
