#pragma once

#include <memory>

#include "core/data/idx.hpp"

namespace covey {

/// `read_idx`, but callers in one process share a copy for as long as any of them holds it and the
/// files keep their sizes and times. Threads that ask at once wait for one read.
std::shared_ptr<const dataset> read_shared(const idx_files& files);

}  // namespace covey
