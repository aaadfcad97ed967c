#pragma once

#include "core/formats/item_source.hpp"

namespace covey {

/// `open_items`, but a built-in data set's name stands for its test images.
std::unique_ptr<item_source> open_input(const input_settings& settings,
                                        const std::vector<tensor_spec>& inputs);

}  // namespace covey
