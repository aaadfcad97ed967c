#pragma once

#include "core/data/source.hpp"

namespace covey {

/// The same on every machine.
std::uint32_t hash_of_name(std::string_view name);

/// Moves a tenth of the samples into a test part. Throws `input_error` for a single sample.
data_source hold_out_a_tenth(data_part whole, std::uint64_t seed, holdout_rule rule);

}  // namespace covey
