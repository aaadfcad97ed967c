#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/sync/checkpoint.hpp"
#include "core/sync/coordinator/round_policy.hpp"

namespace covey {

/// What holds for a rank only while one node has it.
struct worker_connection {
  bool connected = false;
  bool local = false;  ///< It writes to the coordinator's disk.
  std::optional<worker_ready> ready;
  bool training = false;  ///< It has been started.
  bool warned = false;    ///< That it cannot save its state.
  /// For a worker that cannot reach a shard: when it is to be dropped, and why.
  std::optional<std::pair<instant, std::string>> cut_off;
};

struct worker_entry : worker_connection {
  std::string name;
  bool launched = false;          ///< The job starts it, and so knows that it is on its way.
  std::uint32_t incarnation = 0;  ///< Counts the nodes that have had this rank.
  std::uint64_t samples = 0;
  bool failed = false;  ///< Its last node left with an error of its own.
  // In the checkpoint that the run resumes from.
  bool was_present = false;
  bool was_saved = false;
};

/// The job's workers, by rank.
struct worker_table {
  std::vector<worker_entry> entries;
  std::uint32_t quorum = 1;
  bool resumed = false;
  bool launch_failed = false;

  /// Adds the ranks that the job does not list.
  void resume(const std::vector<saved_worker>& saved);

  /// A new run waits for all its workers. A resumed one waits for those that were there only
  /// `within_timeout`, and for those that are being launched until `launch_failed`.
  bool can_start(bool within_timeout) const;

  /// Workers that fail by themselves do not come back. If they alone break the quorum, the job is
  /// at fault and there is nothing to wait for.
  bool quorum_is_possible() const;

  /// Those that are ready are present, and hold the model if theirs has this hash.
  std::vector<round_worker> for_rounds(const std::string& model_hash) const;
};

}  // namespace covey
