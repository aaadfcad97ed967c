#pragma once

// Settings of the whole process. Only the program changes them, since a library may be a guest in
// another's process.

namespace covey {

/// The first call in `main`: signals, limits, the allocator and the environment.
void configure_process();

/// Makes all threads share one heap.
void share_one_heap();

/// From now on, SIGINT, SIGTERM and SIGHUP are only noted. After a SIGINT, the next ends the
/// process.
void catch_signals();
bool signal_caught();

/// The exit status of a command that a signal has ended.
int interrupt_status();

}  // namespace covey
