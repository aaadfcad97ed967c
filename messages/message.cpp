#include "messages/message.hpp"

#include <capnp/message.h>
#include <capnp/serialize-packed.h>
#include <capnp/serialize.h>
#include <kj/io.h>

#include <algorithm>

#include "covey.capnp.h"
#include "messages/cluster_codec.hpp"
#include "messages/inspection_codec.hpp"
#include "messages/pipeline_codec.hpp"
#include "messages/round_codec.hpp"
#include "messages/script_codec.hpp"

namespace covey {
namespace schema {

void describe(auto wire, is<message> auto& m) {
  ALTERNATIVE(Credit, credit, .bytes);
  ALTERNATIVE(Ping, ping, .sent);
  ALTERNATIVE(Pong, pong, .sent);
  ALTERNATIVE(Hello, hello);
  ALTERNATIVE(Refusal, refusal, .reason);
  ALTERNATIVE(WorkerAssignment, worker_assignment);
  ALTERNATIVE(ShardAssignment, shard_assignment);
  ALTERNATIVE(WorkerReady, worker_ready);
  ALTERNATIVE(ShardListening, shard_listening, .port);
  ALTERNATIVE(RunStart, run_start);
  ALTERNATIVE(Attach, attach);
  ALTERNATIVE(Failure, failure);
  ALTERNATIVE(Stop, stop);
  ALTERNATIVE(StopReply, stop_reply);
  ALTERNATIVE(RoundPlan, round_plan);
  ALTERNATIVE(MonitorStates, monitor_states);
  ALTERNATIVE(Verdict, verdict);
  ALTERNATIVE(RoundReport, round_report);
  ALTERNATIVE(UpdateBlocks, update_blocks);
  ALTERNATIVE(ModelBlocks, model_blocks);
  ALTERNATIVE(ShardPlan, shard_plan);
  ALTERNATIVE(ShardFolded, shard_folded);
  ALTERNATIVE(SnapshotRequest, snapshot_request);
  ALTERNATIVE(SnapshotBlocks, snapshot_blocks);
  ALTERNATIVE(ScheduleChange, schedule_change);
  ALTERNATIVE(Pipeline, pipeline_message);
  ALTERNATIVE(ShardLost, shard_lost, .reason);
  ALTERNATIVE(Rejection, rejection);
  ALTERNATIVE(SaveRequest, save_request);
  ALTERNATIVE(StateBlocks, state_blocks);
  ALTERNATIVE(ShardReady, shard_ready);
  ALTERNATIVE(StateSaved, state_saved);
  ALTERNATIVE(RetainedCheckpoints, retained_checkpoints, .stamps);
  ALTERNATIVE(DataReport, data_report);
  ALTERNATIVE(ModelAssignment, model_assignment);
  ALTERNATIVE(FileRun, file_run);
  ALTERNATIVE(WorkerScore, worker_score);
  ALTERNATIVE(InspectionRequest, inspection_request);
  ALTERNATIVE(NodeReport, node_report);
  ALTERNATIVE(ScriptReport, script_report);
  ALTERNATIVE(ScriptLog, script_log);
  ALTERNATIVE(StandBy, stand_by);
  ALTERNATIVE(UnmaskRequest, unmask_request);
  ALTERNATIVE(UnmaskReply, unmask_reply);
  throw unknown_type(static_cast<unsigned>(wire.which()));
}

}  // namespace schema

namespace {

/// A message is bulk if it has `blocks`, or shared `bytes`. Calls `on_blocks` or `on_bytes` with
/// it.
template <class Variant>
void visit_bulk(Variant& content, const auto& on_blocks, const auto& on_bytes) {
  std::visit(
      [&]<class Content>(Content& each) {
        if constexpr (schema::is<Content, pipeline_message>) {
          visit_bulk(each, on_blocks, on_bytes);
        } else if constexpr (requires { each.blocks; }) {
          on_blocks(each);
        } else if constexpr (requires { each.bytes.view; }) {
          on_bytes(each);
        }
      },
      content);
}

/// The room that a bulk message's lists take in its first segment, and its number of segments.
struct bulk_layout {
  std::size_t words = 0;
  std::size_t segments = 1;
};

std::optional<bulk_layout> layout_of(const message& content) {
  std::optional<bulk_layout> layout;
  visit_bulk(
      content,
      [&](const auto& run) {
        layout = bulk_layout{};
        for (const auto& block : run.blocks) {
          const bool apart = schema::is_own_segment(block);
          layout->words += 4 + (apart ? 0 : block.bytes.size() / sizeof(capnp::word));
          layout->segments += apart ? 1 : 0;
        }
      },
      [&](const auto& part) {
        layout = bulk_layout{part.bytes.view.size() / sizeof(capnp::word)};
        if constexpr (requires { part.shape; }) layout->words += part.shape.size();
      });
  return layout;
}

/// Builds in place, behind the table of segments. 64 words hold any message's fixed fields.
encoding encode_plain(const message& content, bulk_layout layout) {
  const auto table_words = layout.segments / 2 + 1;
  const auto words = layout.words + 64;
  encoding result{std::vector<std::byte>((table_words + words) * sizeof(capnp::word))};
  capnp::FlatMessageBuilder builder(
      {reinterpret_cast<capnp::word*>(result.head.data()) + table_words, words});
  describe(builder.initRoot<schema::Envelope>(), content);
  const auto segments = builder.getSegmentsForOutput();
  std::vector table{static_cast<std::uint32_t>(segments.size() - 1)};
  for (const auto segment : segments) {
    if (table.size() > 1)
      result.blocks.push_back(std::as_bytes(std::span(segment.begin(), segment.size())));
    table.push_back(static_cast<std::uint32_t>(segment.size()));
  }
  std::ranges::copy(std::as_bytes(std::span(table)), result.head.begin());
  result.head.resize((table_words + segments[0].size()) * sizeof(capnp::word));
  return result;
}

std::vector<std::byte> encode_packed(const message& content) {
  capnp::MallocMessageBuilder builder(64);
  describe(builder.initRoot<schema::Envelope>(), content);
  kj::VectorOutputStream stream(256);
  // Pointers between segments would add a third to a long list of names.
  const auto root = builder.getRoot<schema::Envelope>().asReader();
  if (const auto words = root.totalSize().wordCount; words > 1 << 14) {
    capnp::MallocMessageBuilder compact(words + 1);
    compact.setRoot(root);
    capnp::writePackedMessage(stream, compact);
  } else {
    capnp::writePackedMessage(stream, builder);
  }
  const auto packed = std::as_bytes(std::span(stream.getArray().begin(), stream.getArray().end()));
  return {packed.begin(), packed.end()};
}

/// Only the bulk lane's bytes outlive their reader, so only there may a message point into them.
std::optional<message> read_envelope(capnp::MessageReader& reader, lane from,
                                     const std::shared_ptr<const void>& owner) {
  const auto envelope = reader.getRoot<schema::Envelope>();
  std::optional<message> content(std::in_place);
  try {
    describe(envelope, *content);
  } catch (const schema::unknown_type&) {
    if (!envelope.getOptional()) throw;
    content.reset();
    return content;
  }
  if (from == lane::control && lane_of(*content) == lane::bulk) {
    throw protocol_error("bulk came on the control lane, in a message of type {}",
                         static_cast<unsigned>(envelope.which()));
  }
  visit_bulk(
      *content,
      [&](auto& run) {
        for (auto& block : run.blocks) block.owner = owner;
      },
      [&](auto& part) { part.bytes.owner = owner; });
  return content;
}

}  // namespace

lane lane_of(const message& content) { return layout_of(content) ? lane::bulk : lane::control; }

std::size_t encoding::size() const {
  auto total = head.size();
  for (const auto block : blocks) total += block.size();
  return total;
}

encoding encode_in_pieces(const message& content) {
  const auto bulk = layout_of(content);
  return bulk ? encode_plain(content, *bulk) : encoding{encode_packed(content)};
}

std::vector<std::byte> encode(const message& content) {
  auto [bytes, blocks] = encode_in_pieces(content);
  for (const auto block : blocks) bytes.insert(bytes.end(), block.begin(), block.end());
  return bytes;
}

std::optional<message> decode(lane from, std::span<const std::byte> bytes,
                              const std::shared_ptr<const void>& owner) {
  // Every part is read once, so a valid message needs no more traversal than its own size.
  capnp::ReaderOptions options;
  options.traversalLimitInWords = max_message_bytes / sizeof(capnp::word);
  try {
    if (from == lane::bulk) {
      capnp::FlatArrayMessageReader reader(schema::words_of(bytes), options);
      return read_envelope(reader, from, owner);
    }
    kj::ArrayInputStream stream(schema::to_wire(bytes));
    capnp::PackedMessageReader reader(stream, options);
    return read_envelope(reader, from, owner);
  } catch (const kj::Exception& error) {
    throw protocol_error("a message is damaged: {}", error.getDescription().cStr());
  }
}

}  // namespace covey
