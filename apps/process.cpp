#include "apps/process.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "core/inference/heap.hpp"

namespace covey {
namespace {

constexpr int exit_by_signal = 128;

std::atomic<int> caught_signal = 0;

void set_heap_thresholds(int map_from, int trim_from) {
  mallopt(M_MMAP_THRESHOLD, map_from);
  mallopt(M_TRIM_THRESHOLD, trim_from);
}

}  // namespace

void configure_process() {
  std::signal(SIGPIPE, SIG_IGN);
  // The makers' builds of ONNX Runtime report to them otherwise. No thread can be reading it yet.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);

  // Every link is a descriptor, and the usual soft limit is 1,024.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }

  // Message buffers come and go in every round. Left to itself, malloc returns them to the kernel,
  // and each round pays for its page faults again.
  set_heap_thresholds(1 << 20, 32 << 20);
  set_low_memory_hook([](bool wanted) {
    wanted ? set_heap_thresholds(64 << 10, 128 << 10) : set_heap_thresholds(8 << 20, 16 << 20);
  });
}

void share_one_heap() { mallopt(M_ARENA_MAX, 1); }

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto previous = std::signal(number, [](int caught) {
      if (caught_signal.exchange(caught) == SIGINT) _exit(exit_by_signal + caught);
    });
    if (number == SIGHUP && previous == SIG_IGN) std::signal(number, SIG_IGN);  // Under nohup.
  }
}

bool signal_caught() { return caught_signal != 0; }

int interrupt_status() { return exit_by_signal + caught_signal; }

}  // namespace covey
