#pragma once

#include "apps/job/section.hpp"
#include "core/data/options.hpp"

namespace covey {

/// The keys `encoding`, `sheet`, `decimal` and `date_order`.
table_dialect read_dialect(const section& keys);

/// For the same as options of a command. Throws `input_error`.
table_dialect checked_dialect(table_dialect given);

/// What `[data]` says about samples and their labels.
data_options read_samples(const section& keys);

}  // namespace covey
