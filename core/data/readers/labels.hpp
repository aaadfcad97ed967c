#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/data/stored_data.hpp"

namespace covey {

/// Names the file and the row of the sample with that index.
using row_namer = std::function<std::string(std::size_t)>;

/// Sets the task, and the labels or targets, from one finite number for each sample. Without a
/// task, they are targets if over a third have fractions. Throws `input_error` for a bad label.
void set_labels(std::vector<float> numbers, std::optional<task_kind> task, const row_namer& where,
                stored_data& data);

bool many_fractions(std::span<const float> numbers);

}  // namespace covey
