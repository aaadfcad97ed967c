#pragma once

#include "core/items/item_source.hpp"

namespace covey {

/// Prepares one batch of raw samples for an input, as `open_items` would a file of them. Strings
/// are texts for a model that takes tokens, and otherwise picture files. Throws `input_error`.
tensor_value prepared_input(const tensor_value& raw, const tensor_spec& input,
                            const input_settings& settings);

}  // namespace covey
