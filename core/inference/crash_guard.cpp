#include "core/inference/crash_guard.hpp"

#include <unistd.h>

#include <array>
#include <cstring>
#include <mutex>
#include <utility>

namespace covey {
namespace {

thread_local crash_guard* guard_here = nullptr;
thread_local bool is_helper = false;

/// What each signal did before, by its number.
std::array<struct sigaction, NSIG> former_actions;

/// With which a thread that has crashed stops the others.
int halt_signal() { return SIGRTMIN + 1; }

}  // namespace

crash_guard::crash_guard() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    for (const int number : {SIGFPE, SIGSEGV, SIGBUS, halt_signal()})
      sigaction(number, &action, &former_actions.at(number));
  });
}

crash_guard::~crash_guard() {
  for (auto& helper : helpers_) {
    if (helper.joinable()) helper.detach();
  }
}

std::thread& crash_guard::start_helper(std::function<void()> work) {
  std::atomic<bool> started = false;
  auto& helper = helpers_.emplace_back([this, &started, work = std::move(work)] {
    guard_here = this;
    is_helper = true;
    started = true;
    work();
  });
  while (!started) std::this_thread::yield();
  return helper;
}

std::optional<std::string> crash_guard::run(const std::function<void()>& work) {
  caller_ = pthread_self();
  guard_here = this;
  if (sigsetjmp(exit_, 0) == 0) {
    running_ = true;
    work();
  }
  running_ = false;
  guard_here = nullptr;
  return signal_ == 0 ? std::nullopt : std::optional<std::string>(sigdescr_np(signal_));
}

void crash_guard::on_signal(int number, siginfo_t* cause, void* /*context*/) {
  auto* const guard = guard_here;
  const bool is_fault = number != halt_signal();
  // A code below 1 says that another process sent it.
  if (is_fault && (guard == nullptr || !guard->running_ || cause->si_code <= 0)) {
    sigaction(number, &former_actions[number], nullptr);
    if (cause->si_code <= 0) raise(number);
    return;
  }
  if (guard == nullptr) return;
  int none = 0;
  const bool is_first = is_fault && guard->signal_.compare_exchange_strong(none, number);
  if (is_helper && is_first) pthread_kill(guard->caller_, halt_signal());
  if (is_helper) guard->halt_helper();
  if (guard->signal_ != 0) guard->abandon_call();
}

void crash_guard::halt_helper() {
  if (std::exchange(guard_here, nullptr) != nullptr) ++halted_;
  for (;;) pause();
}

void crash_guard::abandon_call() {
  guard_here = nullptr;
  for (auto& helper : helpers_) pthread_kill(helper.native_handle(), halt_signal());
  while (halted_ < helpers_.size()) sched_yield();
  siglongjmp(exit_, 1);
}

}  // namespace covey
