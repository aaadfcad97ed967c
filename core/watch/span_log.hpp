#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <span>

#include "core/watch/report.hpp"

namespace covey {

/// A node's recent spans, in bounded memory: those of its last few rounds and, once a trace has
/// been asked for, all since the last report. Any thread may call it.
class span_log {
public:
  /// Whether `trace` would keep anything.
  bool tracing() const { return tracing_; }

  void trace(const timed_span& span);

  /// Records a span for the round's timeline, and traces it too.
  void keep(const timed_span& span);

  void set_planned(std::vector<timed_span> spans);

  /// Fills in the report's spans, few enough to fit into one message.
  void answer(const inspection_request& request, node_report& report);

private:
  std::atomic<bool> tracing_ = false;
  std::mutex mutex_;
  std::deque<timed_span> kept_;
  std::size_t kept_bytes_ = 0;
  std::vector<timed_span> planned_;
  std::vector<timed_span> traced_;
  std::size_t traced_bytes_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace covey
