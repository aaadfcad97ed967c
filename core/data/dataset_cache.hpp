#pragma once

#include <memory>

#include "core/data/dataset.hpp"
#include "core/data/format.hpp"

namespace covey {

/// Callers in one process share what was read for as long as any of them holds it and the files
/// keep their sizes and times. Threads that ask at once wait for one read.
std::shared_ptr<const dataset> read_shared(const data_format& format, const part_files& files,
                                           const data_options& options);

}  // namespace covey
