#pragma once

#include "apps/job/section.hpp"
#include "core/formats/preprocessing.hpp"

namespace covey {

/// Overwrites what the table has keys for.
void read_preparation(const section& keys, preprocessing& preparation);

}  // namespace covey
