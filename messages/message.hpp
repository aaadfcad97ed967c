#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "core/script/protocol.hpp"
#include "core/sync/protocol.hpp"
#include "core/watch/report.hpp"
#include "messages/cluster.hpp"
#include "messages/pipeline.hpp"

namespace covey {

/// The receiver has room for this many more bytes of bulk.
struct credit {
  std::uint64_t bytes = 0;
};

struct ping {
  seconds sent{};  ///< On the sender's clock.
};

struct pong {
  seconds sent{};  ///< The ping's.
};

using message =
    std::variant<credit, ping, pong, hello, refusal, worker_assignment, shard_assignment,
                 worker_ready, shard_listening, run_start, attach, failure, stop, stop_reply,
                 round_plan, monitor_states, verdict, round_report, schedule_change, update_blocks,
                 model_blocks, shard_plan, shard_folded, snapshot_request, snapshot_blocks,
                 shard_lost, rejection, save_request, state_blocks, shard_ready, state_saved,
                 retained_checkpoints, data_report, model_assignment, file_run, worker_score,
                 pipeline_message, inspection_request, node_report, script_report, script_log,
                 stand_by, unmask_request, unmask_reply>;

/// Control messages are small, and overtake bulk. Bulk carries blocks, and needs credit.
enum class lane : std::uint8_t { control, bulk };

lane lane_of(const message& content);

/// Room for the largest batch of sketches, and well above any run of blocks.
inline constexpr std::size_t max_message_bytes = std::size_t{2} << 20;

/// A Cap'n Proto message: packed on the control lane, and plain on the bulk lane. There each large
/// block is a segment of its own, so that it need not be copied.
struct encoding {
  std::vector<std::byte> head;
  std::vector<std::span<const std::byte>> blocks;  ///< They follow, and point into the message's.

  std::size_t size() const;
};

encoding encode_in_pieces(const message& content);

/// The same in one piece.
std::vector<std::byte> encode(const message& content);

/// Checks and converts everything, so that nothing lazy is left. Blocks point into `bytes`, which
/// must be aligned to 8, and hold on to `owner`. Returns nothing for an optional message of a type
/// that this version lacks. Throws `protocol_error`.
std::optional<message> decode(lane from, std::span<const std::byte> bytes,
                              const std::shared_ptr<const void>& owner);

}  // namespace covey
