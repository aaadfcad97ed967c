#pragma once

#include <capnp/orphan.h>

#include "core/compress/grid_format.hpp"
#include "core/sync/protocol.hpp"
#include "messages/data_codec.hpp"
#include "messages/privacy_codec.hpp"

// The structs of covey.capnp for rounds, blocks and checkpoints.

namespace covey::schema {

/// Its fields lie in the struct of the message itself, as do those of the next two.
void describe(auto wire, is<round_id> auto& m) {
  FIELD(Round, m.number);
  FIELD(Epoch, m.epoch);
}

void describe(auto wire, is<transfer_stamp> auto& m) {
  FIELD(Queued, m.queued);
  FIELD(ReceivedBytes, m.received.bytes);
  FIELD(ReceivedTime, m.received.time);
}

void describe(auto wire, is<payload> auto& m) {
  const auto describe_entry = [&](auto wire, std::size_t kind) {
    FIELD(UpPacked, m.up[kind].packed);
    FIELD(UpPlain, m.up[kind].plain);
    FIELD(DownPacked, m.down[kind].packed);
    FIELD(DownPlain, m.down[kind].plain);
  };
  if constexpr (!reader<decltype(wire)>) wire.initTraffic(layer_kinds);
  auto entries = wire.getTraffic();
  for (std::size_t kind = 0; kind < layer_kinds; ++kind) {
    const auto at = to_wire(static_cast<layer_kind>(kind));
    if (at < entries.size()) describe_entry(entries[at], kind);
  }
}

/// A segment must be whole, aligned words, and a small block is quicker to copy.
inline bool is_own_segment(const packed_block& block) {
  const auto start = reinterpret_cast<std::uintptr_t>(block.bytes.data());
  return block.bytes.size() >= 16 << 10 && (start | block.bytes.size()) % sizeof(capnp::word) == 0;
}

void describe(auto wire, is<packed_block> auto& m) {
  FIELD(Index, m.index);
  FIELD(Format, m.format);
  FIELD(Merged, m.merged);
  if constexpr (!reader<decltype(wire)>) {
    if (is_own_segment(m)) {
      const auto segments = capnp::Orphanage::getForMessageContaining(wire);
      return wire.adoptBytes(segments.referenceExternalData(to_wire(m.bytes)));
    }
  }
  FIELD(Bytes, m.bytes);
}

void describe(auto wire, is<update_blocks> auto& m) {
  describe(wire, m.round);
  FIELD(Steps, m.steps);
  FIELD(Blocks, m.blocks);
  describe(wire, m.stamp);
}

void describe(auto wire, is<model_blocks> auto& m) {
  FIELD(Round, m.round);
  FIELD(Blocks, m.blocks);
  describe(wire, m.stamp);
}

void describe(auto wire, is<snapshot_blocks> auto& m) {
  FIELD(Round, m.round);
  FIELD(Blocks, m.blocks);
  describe(wire, m.traffic);
}

void describe(auto wire, is<state_blocks> auto& m) {
  FIELD(Stamp, m.stamp);
  FIELD(Part, m.part);
  const auto describe_run = [&](auto wire) {
    FIELD(Blocks, m.blocks);
    describe(wire, m.traffic);
  };
  describe_run(wire.getRun());
}

void describe(auto wire, is<file_run> auto& m) { FIELD(Blocks, m.blocks); }

void describe(auto wire, is<async_plan> auto& m) {
  FIELD(Download, m.download);
  FIELD(Allowance, m.allowance);
  FIELD(Lead, m.lead);
  FIELD(StepShare, m.step_share);
  FIELD(Bits, m.bits);
  FIELD(UpdateScale, m.update_scale);
  FIELD(Corrects, m.corrects);
  FIELD(MeanPerChange, m.mean_per_change);
  NULLABLE(CorrectionGains, m.correction_gains);
  check(wire, are_valid_bits(m.bits), "an update cannot have {} bits", m.bits);
}

void describe(auto wire, is<round_plan> auto& m) {
  describe(wire, m.round);
  FIELD(Start, m.start);
  FIELD(Limit, m.limit);
  FIELD(Lag, m.lag);
  FIELD(StateBatch, m.state_batch);
  FIELD(Pull, m.pull);
  FIELD(NewMonitor, m.new_monitor);
  FIELD(Score, m.score);
  NULLABLE(Statistics, m.statistics);
  FIELD(Kind, m.kind);
  FIELD(Overflow, m.overflow);
  NULLABLE(Async, m.async);
  FIELD(Noise, m.noise);
  NULLABLE(Masking, m.masking);
}

void describe(auto wire, is<worker_score> auto& m) {
  FIELD(Round, m.round);
  FIELD(Loss, m.result.loss);
  FIELD(Correct, m.result.correct);
  FIELD(Samples, m.result.samples);
  FIELD(ByClass, m.result.by_class);
  NULLABLE(Details, m.result.details);
}

void describe(auto wire, is<monitor_states> auto& m) {
  describe(wire, m.round);
  FIELD(FirstStep, m.first_step);
  FIELD(Values, m.values);
  NULLABLE(Masked, m.masked);
  FIELD(Finished, m.finished);
}

void describe(auto wire, is<verdict> auto& m) {
  describe(wire, m.round);
  FIELD(Step, m.step);
  FIELD(Synchronise, m.synchronise);
  FIELD(Last, m.last);
}

void describe(auto wire, is<async_report> auto& m) {
  FIELD(SentBytes, m.sent_bytes);
  FIELD(ReceivedBytes, m.received_bytes);
  FIELD(Download, m.download);
  FIELD(Coding, m.coding);
  FIELD(Idle, m.idle);
  FIELD(Sketch, m.sketch);
  NULLABLE(GradientNorms, m.gradient_norms);
  NULLABLE(UpdateNorms, m.update_norms);
  NULLABLE(HeadSketch, m.head_sketch);
}

void describe(auto wire, is<round_report> auto& m) {
  describe(wire, m.round);
  FIELD(Loss, m.loss);
  FIELD(Busy, m.busy);
  FIELD(Pace, m.pace);
  FIELD(ResidueNorm, m.residue_norm);
  NULLABLE(Statistics, m.statistics);
  FIELD(Download, m.download);
  FIELD(Samples, m.samples);
  FIELD(Finished, m.finished);
  FIELD(Overflow, m.overflow);
  FIELD(Steps, m.steps);
  NULLABLE(Async, m.async);
  NULLABLE(Masked, m.masked);
  NULLABLE(SealedShares, m.sealed_shares);
}

template <class Shares>
requires is<Shares, unmask_request> || is<Shares, unmask_reply>
void describe(auto wire, Shares& m) {
  describe(wire, m.round);
  FIELD(Shares, m.shares);
}

void describe(auto wire, is<schedule_change> auto& m) {
  FIELD(Step, m.step);
  FIELD(Forward, m.plan.forward);
  FIELD(Backward, m.plan.backward);
  FIELD(PullRate, m.pull_bytes_per_second);
  FIELD(PushRate, m.push_bytes_per_second);
  FIELD(Overhead, m.overhead);
  FIELD(PredictedStep, m.predicted_step);
}

void describe(auto wire, is<member> auto& m) {
  FIELD(Rank, m.rank);
  FIELD(Weight, m.weight);
  FIELD(Stale, m.stale);
  FIELD(Incarnation, m.incarnation);
  FIELD(Skipped, m.skipped);
}

void describe(auto wire, is<server_step> auto& m) {
  FIELD(Bits, m.bits);
  FIELD(Rate, m.rate);
  FIELD(Momentum, m.momentum);
  check(wire, are_valid_bits(m.bits), "a download cannot have {} bits", m.bits);
}

void describe(auto wire, is<shard_plan> auto& m) {
  describe(wire, m.round);
  FIELD(Start, m.start);
  FIELD(Members, m.members);
  FIELD(Kind, m.kind);
  FIELD(Overflow, m.overflow);
  NULLABLE(Step, m.step);
  NULLABLE(Code, m.code);
  NULLABLE(Unmasks, m.unmasks);
}

void describe(auto wire, is<shard_folded> auto& m) {
  FIELD(Rank, m.rank);
  FIELD(Incarnation, m.incarnation);
  NULLABLE(LeftOut, m.left_out);
  describe(wire, m.round);
  describe(wire, m.traffic);
}

void describe(auto wire, is<rejection> auto& m) {
  FIELD(Rank, m.rank);
  FIELD(Incarnation, m.incarnation);
  FIELD(Reason, m.reason);
}

void describe(auto wire, is<save_request> auto& m) {
  FIELD(Stamp, m.stamp);
  FIELD(Round, m.round);
}

void describe(auto wire, is<state_saved> auto& m) {
  FIELD(Stamp, m.stamp);
  FIELD(Error, m.error);
}

}  // namespace covey::schema
