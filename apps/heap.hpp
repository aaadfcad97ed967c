#pragma once

namespace covey {

/// Lets the libraries ask for other settings of the allocator, which are process-wide.
void install_heap_hook();

}  // namespace covey
