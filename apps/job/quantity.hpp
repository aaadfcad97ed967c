#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/units.hpp"

// Quantities with their units. The limits keep a heartbeat well inside the timeout for a silent
// peer.

namespace covey {

/// `20Mbit`, `1.5 Gbit/s`, `500kbps` or `2MB/s`, in powers of 1,000. At least 10 kbit a second.
std::optional<double> parse_bytes_per_second(std::string_view text);

/// `512MB` or `1.5 GiB`. At least one byte.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

/// `5ms`, `250 us` or `0.1s`. At most 4 seconds.
std::optional<seconds> parse_latency(std::string_view text);

}  // namespace covey
