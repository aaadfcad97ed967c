#pragma once

#include "core/data/stored_data.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {

/// The rows of an array as samples, without labels. Bytes with two axes or more are pixels.
stored_data samples_of(const stored_array& rows);

/// Fills `out` from entry `first` of the flattened array.
void read_floats(const stored_array& array, std::uint64_t first, std::span<float> out);

}  // namespace covey
