#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "core/watch/report.hpp"

namespace covey {

/// Gives the program a running job's reports, without exposing actor types. It outlives the job's
/// inspector, and the next one if the job begins again. Any thread may call it.
class inspection_client {
public:
  /// Gets each node's spans as they come in, on one thread at a time. It must not throw.
  using trace_sink = std::function<void(const node_report&)>;

  explicit inspection_client(trace_sink trace = {}) : trace(std::move(trace)) {}

  /// Inspects the cluster, unless that was done a moment ago: any number of dashboards cost the
  /// nodes as much as one. Without a job, it gives the last report.
  cluster_report inspect();

  /// Waits until the job's inspector has ended.
  cluster_report last_report();

  // The rest is for the inspector.

  const trace_sink trace;

  void attach(std::function<void()> ask);
  void publish(cluster_report report);
  void detach(cluster_report report);

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> ask_;
  cluster_report report_;
  instant published_;
};

}  // namespace covey
