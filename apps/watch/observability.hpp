#pragma once

#include <optional>

#include "actors/inspection/inspection_client.hpp"
#include "apps/serve/http_server.hpp"
#include "apps/watch/history.hpp"
#include "apps/watch/trace_file.hpp"

namespace covey {

/// The ways in which a running job can be watched: its trace, its dashboard and its metrics. It
/// must outlive the job's actors.
class observability {
public:
  /// Both are optional. Throws `input_error`.
  explicit observability(std::optional<http_settings> dashboard = {},
                         const std::string& trace = "");

  inspection_client& inspection() { return inspection_; }
  run_history& history() { return history_; }

  /// Prints the dashboard's address, and `inspect`, the command that inspects the job.
  void announce(const std::string& inspect);

  /// Waits for the job's last report, and ends the trace.
  cluster_report finish();

private:
  json state();
  http_reply answer(const http_request& request);

  std::optional<trace_file> trace_;
  inspection_client inspection_;
  run_history history_;
  std::string url_;
  bool needs_token_ = false;
  std::optional<http_server> server_;  ///< Last, since its threads use the other members.
};

}  // namespace covey
