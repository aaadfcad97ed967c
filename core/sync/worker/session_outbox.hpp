#pragma once

#include "core/sync/checkpoint.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/timing/profile.hpp"

namespace covey {

/// Where a session's messages go. Called on the session's thread, and must not wait for a peer.
class session_outbox {
public:
  virtual ~session_outbox() = default;

  // To the coordinator.
  virtual void send(monitor_states states) = 0;
  virtual void send(const round_report& report) = 0;
  virtual void send(const worker_score& answer) = 0;
  virtual void send(const unmask_reply& answer) = 0;

  virtual void send(std::uint32_t shard, update_blocks update) = 0;

  /// To every shard.
  virtual void send(const schedule_change& change) = 0;

  /// To the node's profiler.
  virtual void send(step_profile profile) = 0;

  /// To the node's disk. The arrays last until the call returns.
  virtual void save(const worker_checkpoint& header, const state_arrays& arrays) = 0;
};

}  // namespace covey
