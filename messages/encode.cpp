#include <capnp/message.h>
#include <capnp/serialize-packed.h>
#include <kj/io.h>

#include <algorithm>

#include "covey.capnp.h"
#include "messages/data_codec.hpp"
#include "messages/inspection_codec.hpp"
#include "messages/message.hpp"
#include "messages/pipeline_codec.hpp"

namespace covey {
namespace {

using envelope = schema::Envelope::Builder;

template <class Builder>
Builder of_round(Builder out, round_id round) {
  out.setRound(round.number);
  out.setEpoch(round.epoch);
  return out;
}

void write(schema::Optimizer::Builder out, const optimizer_settings& in) {
  out.setKind(number(in.kind));
  out.setRate(in.rate);
  out.setMomentum(in.momentum);
  out.setBeta1(in.beta1);
  out.setBeta2(in.beta2);
  out.setEpsilon(in.epsilon);
  out.setWeightDecay(in.weight_decay);
  out.setScheduleKind(number(in.schedule));
  out.setDecayEvery(in.decay_every);
  out.setDecayFactor(in.decay_factor);
  out.setTotalSteps(in.total_steps);
}

void write(schema::TrainingSettings::Builder out, const training_settings& in) {
  out.setSeed(in.seed);
  out.setBatch(in.batch);
  write(out.initOptimizer(), in.optimizer);
  out.setStrategyKind(number(in.strategy));
  out.setMonitorKind(number(in.monitor));
  out.setServerRate(in.server_rate);
  out.setServers(in.shards);
  out.setScheduleKind(number(in.schedule));
  out.setUploadKind(number(in.compression.kind));
  out.setDownloadKind(number(in.download));
  out.setConvolutionBin(in.compression.convolution_bin);
  out.setDenseBin(in.compression.dense_bin);
  out.setSentShare(in.compression.share);
}

void write(schema::DataAssignment::Builder out, const data_assignment& in) {
  out.setSource(in.source);
  out.setHoldsOutTest(in.holds_out_test);
  out.setSplitKind(number(in.split.kind));
  out.setSortedShare(in.split.share);
  out.setLabel(in.split.label);
  out.setAlpha(in.split.alpha);
  out.setSeed(in.split.seed);
  out.setShare(in.share);
  out.setShares(in.shares);
  out.setTest(in.test);
  write_options(out.initOptions(), in.options);
}

void write(schema::LinkLimits::Builder out, const link_limits& in) { write_limits(out, in); }

void write(schema::RunStart::Server::Builder out, const shard_address& in) {
  out.setHost(in.host);
  out.setPort(in.port);
  write(out.initLimits(), in.limits);
}

/// A segment must be whole, aligned words, and a small block is quicker to copy.
bool is_own_segment(const packed_block& block) {
  const auto start = reinterpret_cast<std::uintptr_t>(block.bytes.data());
  return block.bytes.size() >= 16 << 10 && (start | block.bytes.size()) % sizeof(capnp::word) == 0;
}

void write(schema::BlockRun::Block::Builder out, const packed_block& in) {
  out.setIndex(in.index);
  out.setFormat(number(in.format));
  const capnp::Data::Reader bytes(reinterpret_cast<const kj::byte*>(in.bytes.data()),
                                  in.bytes.size());
  if (!is_own_segment(in)) return out.setBytes(bytes);
  out.adoptBytes(capnp::Orphanage::getForMessageContaining(out).referenceExternalData(bytes));
}

void write(schema::ShardOrder::Member::Builder out, const member& in) {
  out.setRank(in.rank);
  out.setWeight(in.weight);
  out.setStale(in.stale);
  out.setTicket(in.incarnation);
}

void write(capnp::List<schema::Traffic>::Builder out, const payload& in) {
  for (unsigned kind = 0; kind < layer_kinds; ++kind) {
    out[kind].setUpPacked(in.up[kind].packed);
    out[kind].setUpPlain(in.up[kind].plain);
    out[kind].setDownPacked(in.down[kind].packed);
    out[kind].setDownPlain(in.down[kind].plain);
  }
}

template <class List, class T>
void write_all(List out, const std::vector<T>& items) {
  covey::write_all(out, items, [](auto to, const T& item) { write(to, item); });
}

void write_run(schema::BlockRun::Builder out, round_id round,
               const std::vector<packed_block>& blocks, const transfer_stamp& stamp = {}) {
  write_all(of_round(out, round).initBlocks(blocks.size()), blocks);
  out.setQueued(stamp.queued.time_since_epoch().count());
  out.setReceivedBytes(stamp.received.bytes);
  out.setReceivedTime(stamp.received.time.count());
}

void write(schema::ShardOrder::Builder out, const shard_plan& in) {
  of_round(out, in.round).setStart(in.start);
  write_all(out.initMembers(in.members.size()), in.members);
}

void write(envelope to, const shard_plan& in) { write(to.initShardOrder(), in); }
void write(envelope to, const credit& in) { to.setCredit(in.bytes); }
void write(envelope to, const ping& in) { to.setPing(in.sent.count()); }
void write(envelope to, const pong& in) { to.setPong(in.sent.count()); }
void write(envelope to, const refusal& in) { to.setRefusal(in.reason); }
void write(envelope to, const shard_listening& in) { to.setServerReady(in.port); }
void write(envelope to, const shard_lost& in) { to.setServerLost(in.reason); }
void write(envelope to, const shard_ready&) { to.setShareReady(); }
void write(envelope to, const stop&) { to.setStop(); }
void write(envelope to, const snapshot_request&) { to.setSnapshotRequest(); }

void write(envelope to, const pipeline_message& in) { write_pipeline(to.initPipeline(), in); }

void write(envelope to, const node_report& in) { write_report(to.initNodeReport(), in); }

void write(envelope to, const inspection_request& in) {
  auto out = to.initInspectionRequest();
  out.setHasRound(in.round.has_value());
  out.setRound(in.round.value_or(0));
  out.setTrace(in.trace);
}

void write(envelope to, const hello& in) {
  auto out = to.initHello();
  out.setProtocol(in.protocol);
  out.setVersion(in.version);
  out.setName(in.name);
  out.setMachine(in.machine);
  out.setHasData(in.has_data);
}

void write(envelope to, const worker_assignment& in) {
  auto out = to.initWorkerAssignment();
  out.setName(in.name);
  out.setRank(in.rank);
  write(out.initSettings(), in.settings);
  write(out.initData(), in.data);
  out.setThreads(in.threads);
  out.setSlowdown(in.slowdown);
  out.setStateFolder(in.state_folder);
  out.setRun(in.run);
  out.setRestore(in.restore);
  write(out.initToCoordinator(), in.to_coordinator);
}

void write(envelope to, const shard_assignment& in) {
  auto out = to.initServerAssignment();
  out.setName(in.name);
  out.setShard(in.shard);
  write(out.initSettings(), in.settings);
  out.setListenHost(in.listen_host);
  write(out.initToCoordinator(), in.to_coordinator);
  write_all(out.initToWorkers(in.to_workers.size()), in.to_workers);
  out.setFirstRound(in.first_round);
  out.setRestores(in.restores);
}

void write(envelope to, const data_report& in) {
  auto out = to.initDataReport();
  out.setOrigin(in.origin);
  write_terms(out.initTerms(), in.terms);
  out.setSamples(in.samples);
  out.setTests(in.tests);
  out.setClassCounts(kj::arrayPtr(in.class_counts.data(), in.class_counts.size()));
  out.setFreeMemory(in.free_memory);
}

void write(envelope to, const model_assignment& in) {
  auto out = to.initModelOrder();
  const auto& model = in.model;
  out.setName(model.name);
  write_shape(out.initInput(), model.input);
  out.setClasses(model.classes);
  out.setHidden(kj::arrayPtr(model.hidden.data(), model.hidden.size()));
  out.setTaskKind(number(model.task));
  write_names(out.initFreeze(model.freeze.size()), model.freeze);
  out.setInitialise(model.initialise);
  out.setFreezeStatistics(model.freeze_statistics);
  write_terms(out.initTerms(), in.terms);
  out.setFileBytes(in.file_bytes);
}

void write(envelope to, const file_run& in) { write_run(to.initFileRun(), {}, in.blocks); }

void write(envelope to, const worker_score& in) {
  auto out = to.initWorkerScore();
  out.setRound(in.round);
  out.setLoss(in.result.loss);
  out.setCorrect(in.result.correct);
  out.setSamples(in.result.samples);
  write_scores(out.initByClass(in.result.by_class.size()), in.result.by_class);
}

void write(envelope to, const worker_ready& in) {
  auto out = to.initWorkerReady();
  out.setSamples(in.samples);
  out.setModelHash(in.model_hash);
  out.setRestored(in.restored);
  out.setStep(in.step.count());
}

void write(envelope to, const run_start& in) {
  auto out = to.initRunStart();
  out.setTicket(in.incarnation);
  out.setTotalSteps(in.total_steps);
  write_all(out.initServers(in.shards.size()), in.shards);
}

void write(envelope to, const attach& in) {
  auto out = to.initAttach();
  out.setRank(in.rank);
  out.setTicket(in.incarnation);
}

void write(envelope to, const failure& in) {
  auto out = to.initFailure();
  out.setReason(in.reason);
  out.setBadInput(in.bad_input);
}

void write(envelope to, const stop_reply& in) {
  auto out = to.initFarewell();
  out.setStep(in.step.count());
  out.setServerBytes(in.peer_bytes);
  out.setPredictedStep(in.predicted_step.count());
  out.setPlanningTime(in.planning_time.count());
}

void write(envelope to, const round_plan& in) {
  auto out = of_round(to.initRoundPlan(), in.round);
  out.setStart(in.start);
  out.setLimit(in.limit);
  out.setLag(in.lag);
  out.setStateBatch(in.state_batch);
  out.setPull(in.pull);
  out.setNewMonitor(in.new_monitor);
  out.setScore(in.score);
  if (in.statistics.empty()) return;
  out.setStatistics(kj::arrayPtr(in.statistics.data(), in.statistics.size()));
}

void write(envelope to, const monitor_states& in) {
  auto out = of_round(to.initMonitorStates(), in.round);
  out.setFirstStep(in.first_step);
  out.setValues(kj::arrayPtr(in.values.data(), in.values.size()));
}

void write(envelope to, const verdict& in) {
  auto out = of_round(to.initVerdict(), in.round);
  out.setStep(in.step);
  out.setSynchronise(in.synchronise);
}

void write(envelope to, const round_report& in) {
  auto out = of_round(to.initRoundReport(), in.round);
  out.setLoss(in.loss);
  out.setBusy(in.busy.count());
  out.setPace(in.pace.count());
  out.setResidueNorm(in.residue_norm);
  out.setDownload(in.download.count());
  if (in.statistics.empty()) return;
  out.setStatistics(kj::arrayPtr(in.statistics.data(), in.statistics.size()));
}

void write(envelope to, const schedule_change& in) {
  auto out = to.initScheduleChange();
  out.setStep(in.step);
  out.setForward(kj::arrayPtr(in.plan.forward.data(), in.plan.forward.size()));
  out.setBackward(kj::arrayPtr(in.plan.backward.data(), in.plan.backward.size()));
  out.setPullRate(in.pull_bytes_per_second);
  out.setPushRate(in.push_bytes_per_second);
  out.setOverhead(in.overhead.count());
  out.setPredictedStep(in.predicted_step.count());
}

void write(envelope to, const update_blocks& in) {
  write_run(to.initUpdateRun(), in.round, in.blocks, in.stamp);
}
void write(envelope to, const model_blocks& in) {
  write_run(to.initModelRun(), {in.round}, in.blocks, in.stamp);
}

void write(envelope to, const snapshot_blocks& in) {
  auto out = to.initSnapshotRun();
  write_run(out, {in.round}, in.blocks);
  write(out.initTraffic(layer_kinds), in.traffic);
}

void write(envelope to, const rejection& in) {
  auto out = to.initRejection();
  out.setRank(in.rank);
  out.setTicket(in.incarnation);
  out.setReason(in.reason);
}

void write(envelope to, const save_request& in) {
  auto out = to.initSaveOrder();
  out.setStamp(in.stamp);
  out.setRound(in.round);
}

void write(envelope to, const state_blocks& in) {
  auto out = to.initStateRun();
  out.setStamp(in.stamp);
  out.setPartKind(number(in.part));
  auto run = out.initRun();
  write_run(run, {}, in.blocks);
  write(run.initTraffic(layer_kinds), in.traffic);
}

void write(envelope to, const state_saved& in) {
  auto out = to.initStateSaved();
  out.setStamp(in.stamp);
  out.setError(in.error);
}

void write(envelope to, const retained_checkpoints& in) {
  to.setKeepOrder(kj::arrayPtr(in.stamps.data(), in.stamps.size()));
}

void write(envelope to, const shard_folded& in) {
  write(of_round(to.initShareFolded(), in.round).initTraffic(layer_kinds), in.traffic);
}

/// The room that a bulk message's lists take in its first segment, and its number of segments.
struct bulk_layout {
  std::size_t words = 0;
  std::size_t segments = 1;
};

std::optional<bulk_layout> layout_of(const message& content) {
  return std::visit(
      []<class Content>(const Content& in) -> std::optional<bulk_layout> {
        if constexpr (std::is_same_v<Content, pipeline_message>) {
          if (const auto words = bulk_words(in)) return bulk_layout{*words};
        } else if constexpr (requires { in.blocks; }) {
          bulk_layout layout;
          for (const auto& block : in.blocks) {
            const bool apart = is_own_segment(block);
            layout.words += 4 + (apart ? 0 : block.bytes.size() / sizeof(capnp::word));
            layout.segments += apart ? 1 : 0;
          }
          return layout;
        }
        return std::nullopt;
      },
      content);
}

void build(capnp::MessageBuilder& builder, const message& content) {
  std::visit([&](const auto& in) { write(builder.initRoot<schema::Envelope>(), in); }, content);
}

/// Builds in place, behind the table of segments, in a buffer that is certainly large enough.
encoding encode_plain(const message& content, bulk_layout layout) {
  const auto table_words = layout.segments / 2 + 1;
  const auto words = layout.words + 64;
  encoding result{std::vector<std::byte>((table_words + words) * sizeof(capnp::word))};
  capnp::FlatMessageBuilder builder(
      {reinterpret_cast<capnp::word*>(result.head.data()) + table_words, words});
  build(builder, content);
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
  build(builder, content);
  kj::VectorOutputStream stream(256);
  capnp::writePackedMessage(stream, builder);
  const auto packed = std::as_bytes(std::span(stream.getArray().begin(), stream.getArray().end()));
  return {packed.begin(), packed.end()};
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

}  // namespace covey
