#pragma once

#include <span>
#include <string_view>

// Spans given to one call have equal sizes, and are either the same span or disjoint. Nothing here
// allocates. An element's result depends on that element's inputs alone, and a sum on the values
// and their order alone: never on alignment or on the instruction set.

namespace covey {

/// out = a - b
void subtract(std::span<const float> a, std::span<const float> b, std::span<float> out);

/// y += a x
void add_scaled(std::span<float> y, float a, std::span<const float> x);

/// Squared and summed in double precision.
double norm_squared(std::span<const float> x);

bool all_finite(std::span<const float> x);

/// The vector instructions chosen for this CPU: "avx2", "sse2", or "baseline" off x86-64.
std::string_view instruction_set();

}  // namespace covey
