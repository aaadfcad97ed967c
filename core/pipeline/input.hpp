#pragma once

#include "core/formats/item_source.hpp"

namespace covey {

/// Like `open_items`, but also takes a built-in data set's name, and then gives its test images.
std::unique_ptr<item_source> open_input(const input_settings& settings,
                                        const std::vector<tensor_spec>& inputs);

}  // namespace covey
