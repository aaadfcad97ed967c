#pragma once

#include <map>
#include <optional>

#include "core/sync/protocol.hpp"

namespace covey {

/// How long the others waited for a worker that was the last of its round.
struct delay {
  seconds device{};  ///< For its compute.
  seconds link{};    ///< For its download.

  seconds total() const { return device + link; }
};

/// Where the mean worker's time went. The first three add up to the rounds' duration.
struct time_split {
  seconds compute{};
  seconds transfer{};  ///< What compute did not hide.
  seconds waiting{};

  // Parts of the waiting.
  std::map<std::uint32_t, delay> for_workers;  ///< By rank.
  seconds for_scores{};

  seconds total() const { return compute + transfer + waiting; }
};

/// Divides each round's duration among its causes. It reads no clock.
class time_account {
public:
  /// A round begins, or begins again.
  void open(instant time);

  void on_report(std::uint32_t rank, const round_report& report, instant time);

  /// Without lockstep, each of that many workers accounts for its own time, and no commit does.
  void on_async_report(const round_report& report, std::uint32_t workers);

  /// All updates are in. A later call for the same round does not count.
  void on_complete(instant time) { completed_ = completed_.value_or(time); }

  /// Also opens the next round.
  void commit(std::uint64_t steps, instant time);

  const time_split& split() const { return split_; }

private:
  struct entry {
    std::uint32_t rank = 0;
    seconds step{};
    seconds download{};
  };

  std::vector<entry> reports_;
  instant opened_;
  instant last_report_;
  std::optional<instant> completed_;
  time_split split_;
};

}  // namespace covey
