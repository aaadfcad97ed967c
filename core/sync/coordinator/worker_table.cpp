#include "core/sync/coordinator/worker_table.hpp"

#include <algorithm>

namespace covey {

void worker_table::resume(const std::vector<saved_worker>& saved) {
  resumed = true;
  for (std::size_t rank = 0; rank < saved.size(); ++rank) {
    if (rank == entries.size()) entries.push_back({{}, saved[rank].name});
    entries[rank].samples = saved[rank].samples;
    entries[rank].was_present = saved[rank].present;
    entries[rank].was_saved = saved[rank].saved;
  }
}

bool worker_table::can_start(bool within_timeout) const {
  std::uint32_t ready = 0;
  for (const auto& worker : entries) {
    const bool launching = worker.launched && worker.incarnation == 0;
    if (worker.ready) {
      ++ready;
    } else if (worker.connected || !resumed || (launching && !launch_failed) ||
               (within_timeout && (launching || worker.was_present))) {
      return false;
    }
  }
  return ready >= quorum;
}

bool worker_table::quorum_is_possible() const {
  return std::ranges::count(entries, false, &worker_entry::failed) >= quorum;
}

std::vector<round_worker> worker_table::for_rounds(const std::string& model_hash) const {
  std::vector<round_worker> all;
  for (const auto& worker : entries) {
    const auto ready = worker.ready.value_or(worker_ready{});
    all.push_back({.samples = worker.samples,
                   .holds_model = !resumed && !model_hash.empty() && ready.model_hash == model_hash,
                   .step = ready.step,
                   .present = worker.ready.has_value(),
                   .newcomer = resumed && !ready.restored,
                   .incarnation = worker.incarnation,
                   .trained_offline = resumed && ready.trained_offline,
                   .key = ready.key});
  }
  return all;
}

}  // namespace covey
