#pragma once

#include <pthread.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <thread>

namespace covey {

/// Lets a process outlive a library's division by zero or bad address. The call is abandoned, and
/// what it had allocated leaks. Its helper threads may still point into its stack, so they are
/// halted for good. Used by one thread at a time.
class crash_guard {
public:
  crash_guard();
  crash_guard(const crash_guard&) = delete;
  crash_guard& operator=(const crash_guard&) = delete;
  ~crash_guard();

  /// A thread that the library works with. The library joins it.
  std::thread& start_helper(std::function<void()> work);

  /// Returns the signal's description if `work` or a helper crashed. `work` must not throw.
  std::optional<std::string> run(const std::function<void()>& work);

  /// Then whatever would wait for the helpers must be left alone.
  bool has_lost_helpers() const { return halted_ > 0; }

private:
  static void on_signal(int number, siginfo_t* cause, void* context);
  [[noreturn]] void halt_helper();
  [[noreturn]] void abandon_call();

  std::list<std::thread> helpers_;
  pthread_t caller_{};
  sigjmp_buf exit_{};
  std::atomic<bool> running_ = false;
  std::atomic<int> signal_ = 0;
  std::atomic<std::size_t> halted_ = 0;
};

}  // namespace covey
