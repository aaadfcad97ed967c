#include <capnp/message.h>
#include <capnp/serialize-packed.h>
#include <capnp/serialize.h>
#include <kj/io.h>

#include "core/error.hpp"
#include "covey.capnp.h"
#include "messages/data_codec.hpp"
#include "messages/inspection_codec.hpp"
#include "messages/message.hpp"
#include "messages/pipeline_codec.hpp"

namespace covey {
namespace {

template <class Reader>
round_id round_of(Reader in) {
  return {in.getRound(), in.getEpoch()};
}

optimizer_settings read(schema::Optimizer::Reader in) {
  return {.kind = enumerator(in.getKind(), optimizer_kind::adamw),
          .rate = in.getRate(),
          .momentum = in.getMomentum(),
          .beta1 = in.getBeta1(),
          .beta2 = in.getBeta2(),
          .epsilon = in.getEpsilon(),
          .weight_decay = in.getWeightDecay(),
          .schedule = enumerator(in.getScheduleKind(), rate_schedule::cosine),
          .decay_every = in.getDecayEvery(),
          .decay_factor = in.getDecayFactor(),
          .total_steps = in.getTotalSteps()};
}

model_assignment read(schema::ModelOrder::Reader in) {
  // By itself, since GCC 12 destroys an aggregate twice if one that it is nested in then throws.
  model_request model{.name = in.getName(),
                      .input = read_shape(in.getInput()),
                      .classes = in.getClasses(),
                      .hidden = read_numbers(in.getHidden()),
                      .task = enumerator(in.getTaskKind(), task_kind::next_token),
                      .freeze = read_names(in.getFreeze()),
                      .initialise = in.getInitialise(),
                      .freeze_statistics = in.getFreezeStatistics()};
  return {std::move(model), read_terms(in.getTerms()), in.getFileBytes()};
}

data_report read(schema::DataReport::Reader in) {
  return {in.getOrigin(), read_terms(in.getTerms()),         in.getSamples(),
          in.getTests(),  read_numbers(in.getClassCounts()), in.getFreeMemory()};
}

worker_score read(schema::WorkerScore::Reader in) {
  return {in.getRound(),
          {in.getLoss(), in.getCorrect(), in.getSamples(), read_scores(in.getByClass())}};
}

training_settings read(schema::TrainingSettings::Reader in) {
  if (in.getServers() == 0) throw protocol_error("a job needs a server");
  return {.seed = in.getSeed(),
          .batch = in.getBatch(),
          .optimizer = read(in.getOptimizer()),
          .strategy = enumerator(in.getStrategyKind(), strategy_kind::fedadam),
          .monitor = enumerator(in.getMonitorKind(), monitor_kind::sketch),
          .server_rate = in.getServerRate(),
          .shards = in.getServers(),
          .schedule = enumerator(in.getScheduleKind(), schedule_kind::ibatch),
          .compression = {enumerator(in.getUploadKind(), compressor_kind::ternary),
                          in.getConvolutionBin(), in.getDenseBin(), in.getSentShare()},
          .download = enumerator(in.getDownloadKind(), compressor_kind::ternary)};
}

data_assignment read(schema::DataAssignment::Reader in) {
  return {.source = in.getSource(),
          .holds_out_test = in.getHoldsOutTest(),
          .split = {enumerator(in.getSplitKind(), split_kind::dirichlet), in.getSortedShare(),
                    in.getLabel(), in.getAlpha(), in.getSeed()},
          .share = in.getShare(),
          .shares = in.getShares(),
          .test = in.getTest(),
          .options = read_options(in.getOptions())};
}

payload read(capnp::List<schema::Traffic>::Reader in) {
  payload traffic;
  for (unsigned kind = 0; kind < layer_kinds && kind < in.size(); ++kind) {
    traffic.up[kind] = {in[kind].getUpPacked(), in[kind].getUpPlain()};
    traffic.down[kind] = {in[kind].getDownPacked(), in[kind].getDownPlain()};
  }
  return traffic;
}

/// Only a flat message outlives its reader, so only there may blocks point into it.
std::vector<packed_block> read_blocks(schema::BlockRun::Reader in, const owner_ptr* owner) {
  if (owner == nullptr) throw protocol_error("blocks came on the control lane");
  return read_all(in.getBlocks(), [&](schema::BlockRun::Block::Reader block) {
    const auto bytes = block.getBytes();
    return packed_block{block.getIndex(), enumerator(block.getFormat(), block_format::signs),
                        std::as_bytes(std::span(bytes.begin(), bytes.size())), *owner};
  });
}

shard_plan read(schema::ShardOrder::Reader in) {
  return {round_of(in), in.getStart(), read_all(in.getMembers(), [](auto who) {
            return member{who.getRank(), who.getWeight(), who.getStale(), who.getTicket()};
          })};
}

hello read(schema::Hello::Reader in) {
  return {in.getProtocol(), in.getVersion(), in.getName(), in.getMachine(), in.getHasData()};
}

worker_assignment read(schema::WorkerAssignment::Reader in) {
  return {.name = in.getName(),
          .rank = in.getRank(),
          .settings = read(in.getSettings()),
          .data = read(in.getData()),
          .threads = in.getThreads(),
          .slowdown = in.getSlowdown(),
          .to_coordinator = read_limits(in.getToCoordinator()),
          .state_folder = in.getStateFolder(),
          .run = in.getRun(),
          .restore = in.getRestore()};
}

shard_assignment read(schema::ServerAssignment::Reader in) {
  return {.name = in.getName(),
          .shard = in.getShard(),
          .settings = read(in.getSettings()),
          .listen_host = in.getListenHost(),
          .to_coordinator = read_limits(in.getToCoordinator()),
          .to_workers = read_all(in.getToWorkers(), read_limits),
          .first_round = in.getFirstRound(),
          .restores = in.getRestores()};
}

worker_ready read(schema::WorkerReady::Reader in) {
  return {in.getSamples(), in.getModelHash(), seconds(in.getStep()), in.getRestored()};
}

run_start read(schema::RunStart::Reader in) {
  return {in.getTotalSteps(),
          read_all(in.getServers(),
                   [](auto server) {
                     return shard_address{server.getHost(), server.getPort(),
                                          read_limits(server.getLimits())};
                   }),
          in.getTicket()};
}

failure read(schema::Failure::Reader in) { return {in.getReason(), in.getBadInput()}; }

stop_reply read(schema::Farewell::Reader in) {
  return {seconds(in.getStep()), in.getServerBytes(), seconds(in.getPredictedStep()),
          seconds(in.getPlanningTime())};
}

round_plan read(schema::RoundPlan::Reader in) {
  return {round_of(in),       in.getStart(),      in.getLimit(),
          in.getLag(),        in.getStateBatch(), in.getPull(),
          in.getNewMonitor(), in.getScore(),      read_numbers(in.getStatistics())};
}

monitor_states read(schema::MonitorStates::Reader in) {
  return {round_of(in), in.getFirstStep(), read_numbers(in.getValues())};
}

verdict read(schema::Verdict::Reader in) {
  return {round_of(in), in.getStep(), in.getSynchronise()};
}

round_report read(schema::RoundReport::Reader in) {
  return {round_of(in),
          in.getLoss(),
          seconds(in.getBusy()),
          seconds(in.getPace()),
          in.getResidueNorm(),
          read_numbers(in.getStatistics()),
          seconds(in.getDownload())};
}

schedule_change read(schema::ScheduleChange::Reader in) {
  return {.step = in.getStep(),
          .plan = {read_numbers(in.getForward()), read_numbers(in.getBackward())},
          .pull_bytes_per_second = in.getPullRate(),
          .push_bytes_per_second = in.getPushRate(),
          .overhead = seconds(in.getOverhead()),
          .predicted_step = seconds(in.getPredictedStep())};
}

transfer_stamp read_stamp(schema::BlockRun::Reader in) {
  return {instant(seconds(in.getQueued())), {in.getReceivedBytes(), seconds(in.getReceivedTime())}};
}

shard_folded read(schema::ShareFolded::Reader in) { return {round_of(in), read(in.getTraffic())}; }

attach read(schema::Attach::Reader in) { return {in.getRank(), in.getTicket()}; }

rejection read(schema::Rejection::Reader in) {
  return {in.getRank(), in.getTicket(), in.getReason()};
}

save_request read(schema::SaveOrder::Reader in) { return {in.getStamp(), in.getRound()}; }

state_saved read(schema::StateSaved::Reader in) { return {in.getStamp(), in.getError()}; }

state_blocks read(schema::StateRun::Reader in, const owner_ptr* owner) {
  const auto run = in.getRun();
  return {in.getStamp(), enumerator(in.getPartKind(), last_state_part), read_blocks(run, owner),
          read(run.getTraffic())};
}

inspection_request read(schema::InspectionRequest::Reader in) {
  return {in.getHasRound() ? std::optional(in.getRound()) : std::nullopt, in.getTrace()};
}

message read(schema::Envelope::Reader in, const owner_ptr* owner) {
  using kind = schema::Envelope;
  // clang-format off
  switch (in.which()) {
    case kind::CREDIT: return credit{in.getCredit()};
    case kind::PING: return ping{seconds(in.getPing())};
    case kind::PONG: return pong{seconds(in.getPong())};
    case kind::HELLO: return read(in.getHello());
    case kind::REFUSAL: return refusal{in.getRefusal()};
    case kind::WORKER_ASSIGNMENT: return read(in.getWorkerAssignment());
    case kind::SERVER_ASSIGNMENT: return read(in.getServerAssignment());
    case kind::WORKER_READY: return read(in.getWorkerReady());
    case kind::SERVER_READY: return shard_listening{in.getServerReady()};
    case kind::RUN_START: return read(in.getRunStart());
    case kind::ATTACH: return read(in.getAttach());
    case kind::FAILURE: return read(in.getFailure());
    case kind::STOP: return stop{};
    case kind::FAREWELL: return read(in.getFarewell());
    case kind::ROUND_PLAN: return read(in.getRoundPlan());
    case kind::MONITOR_STATES: return read(in.getMonitorStates());
    case kind::VERDICT: return read(in.getVerdict());
    case kind::ROUND_REPORT: return read(in.getRoundReport());
    case kind::SCHEDULE_CHANGE: return read(in.getScheduleChange());
    case kind::SHARD_ORDER: return read(in.getShardOrder());
    case kind::SHARE_FOLDED: return read(in.getShareFolded());
    case kind::SNAPSHOT_REQUEST: return snapshot_request{};
    case kind::PIPELINE: return read_pipeline(in.getPipeline(), owner);
    case kind::SERVER_LOST: return shard_lost{in.getServerLost()};
    case kind::REJECTION: return read(in.getRejection());
    case kind::SAVE_ORDER: return read(in.getSaveOrder());
    case kind::STATE_RUN: return read(in.getStateRun(), owner);
    case kind::SHARE_READY: return shard_ready{};
    case kind::STATE_SAVED: return read(in.getStateSaved());
    case kind::KEEP_ORDER: return retained_checkpoints{read_numbers(in.getKeepOrder())};
    case kind::DATA_REPORT: return read(in.getDataReport());
    case kind::MODEL_ORDER: return read(in.getModelOrder());
    case kind::FILE_RUN: return file_run{read_blocks(in.getFileRun(), owner)};
    case kind::WORKER_SCORE: return read(in.getWorkerScore());
    case kind::INSPECTION_REQUEST: return read(in.getInspectionRequest());
    case kind::NODE_REPORT: return read_report(in.getNodeReport());
    case kind::UPDATE_RUN: {
      const auto run = in.getUpdateRun();
      return update_blocks{round_of(run), read_blocks(run, owner), read_stamp(run)};
    }
    case kind::MODEL_RUN: {
      const auto run = in.getModelRun();
      return model_blocks{run.getRound(), read_blocks(run, owner), read_stamp(run)};
    }
    case kind::SNAPSHOT_RUN: {
      const auto run = in.getSnapshotRun();
      return snapshot_blocks{run.getRound(), read_blocks(run, owner), read(run.getTraffic())};
    }
  }
  // clang-format on
  throw protocol_error("a message is of a type that this version lacks");
}

}  // namespace

message decode(lane from, std::span<const std::byte> bytes, const owner_ptr& owner) {
  // Every part is read once, so an honest message needs no more traversal than its own size.
  capnp::ReaderOptions options;
  options.traversalLimitInWords = max_message_bytes / sizeof(capnp::word);
  try {
    if (from == lane::bulk) {
      const kj::ArrayPtr<const capnp::word> words(
          reinterpret_cast<const capnp::word*>(bytes.data()), bytes.size() / sizeof(capnp::word));
      capnp::FlatArrayMessageReader reader(words, options);
      return read(reader.getRoot<schema::Envelope>(), &owner);
    }
    kj::ArrayInputStream stream({reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()});
    capnp::PackedMessageReader reader(stream, options);
    return read(reader.getRoot<schema::Envelope>(), nullptr);
  } catch (const kj::Exception& error) {
    throw protocol_error("a message is damaged: {}", error.getDescription().cStr());
  }
}

}  // namespace covey
