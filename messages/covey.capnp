@0x9a6dc3f7f118918f;
# Every message between nodes. The C++ types of the same names, in core/sync/protocol.hpp and
# messages/cluster.hpp, say what the fields mean. Times are in seconds, rates in bytes a second.
# docs/protocol.md has the rules for changing a schema.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");
using Samples = import "data.capnp";
using import "manifest.capnp".ManifestTensor;
using Inspection = import "inspection.capnp";
using import "limits.capnp".LinkLimits;
using import "pipeline.capnp".FileId;
using import "pipeline.capnp".PipelineMessage;
using Privacy = import "privacy.capnp";

struct Envelope {
  union {
    # Between the two ends of a link.
    credit @0 :UInt64;
    ping @1 :Float64;
    pong @2 :Float64;

    # Joining and leaving.
    hello @3 :Hello;
    refusal @4 :Text;
    workerAssignment @5 :WorkerAssignment;
    shardAssignment @6 :ShardAssignment;
    workerReady @7 :WorkerReady;
    shardListening @8 :UInt16;
    runStart @9 :RunStart;
    attach @10 :Attach;
    failure @11 :Failure;
    stop @12 :Void;
    stopReply @13 :StopReply;

    # A round.
    roundPlan @14 :RoundPlan;
    monitorStates @15 :MonitorStates;
    verdict @16 :Verdict;
    roundReport @17 :RoundReport;
    updateBlocks @18 :BlockRun;
    modelBlocks @19 :BlockRun;
    shardPlan @20 :ShardPlan;
    shardFolded @21 :ShardFolded;
    snapshotRequest @22 :Void;
    snapshotBlocks @23 :BlockRun;
    scheduleChange @24 :ScheduleChange;

    pipeline @25 :PipelineMessage;

    # Faults and checkpoints.
    shardLost @26 :Text;
    rejection @27 :Rejection;
    saveRequest @28 :SaveRequest;
    stateBlocks @29 :StateBlocks;
    shardReady @30 :Void;
    stateSaved @31 :StateSaved;
    retainedCheckpoints @32 :List(UInt64);

    # The model and the data.
    dataReport @33 :DataReport;
    modelAssignment @34 :ModelAssignment;
    fileRun @35 :BlockRun;
    workerScore @36 :WorkerScore;

    inspectionRequest @37 :Inspection.InspectionRequest;
    nodeReport @38 :Inspection.NodeReport;

    # Scripts, since protocol 2.
    scriptReport @40 :ScriptReport;
    scriptLog @41 :ScriptLog;

    standBy @42 :Void;  # Protocol 2.

    # Secure aggregation, since protocol 2.
    unmaskRequest @43 :Privacy.SeedShares;
    unmaskReply @44 :Privacy.SeedShares;
  }

  # Since protocol 2: a receiver that does not know this type of message skips it.
  optional @39 :Bool;
}

struct Hello {
  protocol @0 :UInt32;
  version @1 :Text;
  name @2 :Text;
  machine @3 :Text;
  hasData @4 :Bool;
  runsScript @5 :Bool;
  onlyAsks @6 :Bool;
  hasRank @7 :Bool;
  rank @8 :UInt32;
}

struct OptimizerSettings {
  kind @0 :UInt8;  # OptimizerKind
  rate @1 :Float64;
  momentum @2 :Float64;
  beta1 @3 :Float64;
  beta2 @4 :Float64;
  epsilon @5 :Float64;
  weightDecay @6 :Float64;
  schedule @7 :UInt8;  # RateSchedule
  decayEvery @8 :UInt64;
  decayFactor @9 :Float64;
  totalSteps @10 :UInt64;
}

struct ModelAssignment {
  name @0 :Text;
  input @1 :Samples.SampleShape;
  classes @2 :UInt64;
  hidden @3 :List(UInt64);
  task @4 :UInt8;  # TaskKind
  freeze @5 :List(Text);
  initialise @6 :Bool;
  freezeStatistics @7 :Bool;
  terms @8 :Samples.DataTerms;
  fileBytes @9 :UInt64;
  fileSha256 @10 :Text;  # Protocol 2.
  precision @11 :UInt8;  # PrecisionKind. Protocol 2.
  headRows @12 :List(Int32);  # Protocol 2.
}

struct DataReport {
  origin @0 :Text;
  terms @1 :Samples.DataTerms;
  samples @2 :UInt64;
  tests @3 :UInt64;
  classCounts @4 :List(UInt64);
  freeMemory @5 :UInt64;
  hasBf16 @6 :Bool;
  warnings @7 :List(Text);
  table @8 :Samples.TableSummary;  # May be null.
}

struct TrainingSettings {
  seed @0 :UInt64;
  batch @1 :UInt32;
  optimizer @2 :OptimizerSettings;
  strategy @3 :UInt8;  # StrategyKind
  monitor @4 :UInt8;  # MonitorKind
  serverRate @5 :Float64;
  shards @6 :UInt32;
  schedule @7 :UInt8;  # ScheduleKind
  upload @8 :UInt8;  # CompressorKind
  download @9 :UInt8;  # CompressorKind
  convolutionBin @10 :UInt32;
  denseBin @11 :UInt32;
  sentShare @12 :Float64;
  averagesGradients @13 :Bool;
  offline @14 :Float64;
  privacy @15 :Privacy.PrivacySettings;  # Null without protection.
  outlierRatio @16 :Float64;
}

struct DataAssignment {
  source @0 :Text;
  holdsOutTest @1 :Bool;
  split @2 :UInt8;  # SplitKind
  sortedShare @3 :Float64;
  label @4 :Int32;
  alpha @5 :Float64;
  seed @6 :UInt64;
  share @7 :UInt32;
  shares @8 :UInt32;
  test @9 :Text;
  options @10 :Samples.DataOptions;
  stableHoldout @11 :Bool;  # Protocol 2.
}

struct WorkerAssignment {
  name @0 :Text;
  rank @1 :UInt32;
  settings @2 :TrainingSettings;
  data @3 :DataAssignment;
  threads @4 :UInt32;
  toCoordinator @5 :LinkLimits;
  slowdown @6 :Float64;
  stateFolder @7 :Text;
  run @8 :UInt64;
  restore @9 :UInt64;
  workers @10 :UInt32;
}

struct ShardAssignment {
  name @0 :Text;
  shard @1 :UInt32;
  settings @2 :TrainingSettings;
  listenHost @3 :Text;
  toCoordinator @4 :LinkLimits;
  toWorkers @5 :List(LinkLimits);
  firstRound @6 :UInt64;
  restores @7 :Bool;
  manifest @8 :List(ManifestTensor);  # Protocol 2.
}

struct WorkerReady {
  samples @0 :UInt64;
  modelHash @1 :Text;
  step @2 :Float64;
  restored @3 :Bool;
  trainedOffline @4 :Bool;
  key @5 :Privacy.MaskingKey;
}

struct RunStart {
  struct ShardAddress {
    host @0 :Text;
    port @1 :UInt16;
    limits @2 :LinkLimits;
  }
  totalSteps @0 :UInt64;
  shards @1 :List(ShardAddress);
  incarnation @2 :UInt32;
}

struct Attach {
  rank @0 :UInt32;
  incarnation @1 :UInt32;
}

struct Failure {
  reason @0 :Text;
  badInput @1 :Bool;
}

struct StopReply {
  step @0 :Float64;
  peerBytes @1 :UInt64;
  predictedStep @2 :Float64;
  planningTime @3 :Float64;
  steps @4 :UInt64;
}

struct RoundPlan {
  round @0 :UInt64;
  epoch @1 :UInt32;
  start @2 :UInt64;
  limit @3 :UInt64;
  lag @4 :UInt32;
  stateBatch @5 :UInt32;
  pull @6 :Bool;
  newMonitor @7 :Bool;
  score @8 :Bool;
  statistics @9 :List(Float32);
  kind @10 :UInt8;  # RoundKind
  overflow @11 :Bool;
  async @12 :AsyncPlan;  # Null unless the strategy is auto.
  noise @13 :Float64;
  masking @14 :Privacy.MaskingPlan;
}

struct AsyncPlan {
  download @0 :UInt8;  # DownloadKind
  allowance @1 :UInt64;
  lead @2 :UInt64;
  stepShare @3 :Float64;
  bits @4 :UInt32;
  corrects @5 :Bool;
  meanPerChange @6 :Float32;
  correctionGains @7 :List(Float32);
  updateScale @8 :Float32;
}

struct WorkerScore {
  round @0 :UInt64;
  loss @1 :Float64;
  correct @2 :UInt64;
  samples @3 :UInt64;
  byClass @4 :List(Samples.ClassScore);
  details @5 :Samples.ScoreDetails;  # Protocol 2. May be null.
}

struct MonitorStates {
  round @0 :UInt64;
  epoch @1 :UInt32;
  firstStep @2 :UInt64;
  values @3 :List(Float32);
  finished @4 :Bool;  # Protocol 2.
  masked @5 :List(UInt64);
}

struct Verdict {
  round @0 :UInt64;
  epoch @1 :UInt32;
  step @2 :UInt64;
  synchronise @3 :Bool;
  last @4 :Bool;  # Protocol 2.
}

struct RoundReport {
  round @0 :UInt64;
  epoch @1 :UInt32;
  loss @2 :Float64;
  busy @3 :Float64;
  pace @4 :Float64;
  residueNorm @5 :Float64;
  statistics @6 :List(Float32);
  download @7 :Float64;
  samples @8 :UInt64;  # Protocol 2, as are the rest.
  finished @9 :Bool;
  overflow @10 :Bool;
  steps @11 :UInt64;
  async @12 :AsyncReport;
  masked @13 :List(UInt64);
  sealedShares @14 :List(UInt8);
}

struct AsyncReport {
  sentBytes @0 :UInt64;
  receivedBytes @1 :UInt64;
  download @2 :Float64;
  coding @3 :Float64;
  idle @4 :Float64;
  sketch @5 :List(Float32);
  gradientNorms @6 :List(Float32);
  updateNorms @7 :List(Float32);
  headSketch @8 :List(Float32);
}

struct ScheduleChange {
  step @0 :UInt64;
  forward @1 :List(UInt32);
  backward @2 :List(UInt32);
  pullRate @3 :Float64;
  pushRate @4 :Float64;
  overhead @5 :Float64;
  predictedStep @6 :Float64;
}

struct Traffic {
  # A list has one entry for each LayerKind, at that index.
  upPacked @0 :UInt64;
  upPlain @1 :UInt64;
  downPacked @2 :UInt64;
  downPlain @3 :UInt64;
}

struct BlockRun {
  struct PackedBlock {
    index @0 :UInt32;
    format @1 :UInt8;  # BlockFormat
    bytes @2 :Data;
    merged @3 :Bool;  # Protocol 2.
  }
  round @0 :UInt64;
  epoch @1 :UInt32;
  blocks @2 :List(PackedBlock);
  traffic @3 :List(Traffic);  # Snapshots and states only.
  queued @4 :Float64;
  receivedBytes @5 :Float64;
  receivedTime @6 :Float64;
  steps @7 :UInt32;  # Protocol 2. Updates only.
}

struct ShardPlan {
  struct Member {
    rank @0 :UInt32;
    weight @1 :Float32;
    stale @2 :Bool;
    incarnation @3 :UInt32;
    skipped @4 :Bool;  # Protocol 2.
  }
  struct ServerStep {
    bits @0 :UInt32;
    rate @1 :Float32;
    momentum @2 :Float32;
  }
  round @0 :UInt64;
  epoch @1 :UInt32;
  start @2 :UInt64;
  members @3 :List(Member);
  kind @4 :UInt8;  # RoundKind
  overflow @5 :Bool;
  step @6 :ServerStep;  # Null unless the strategy is auto.
  code @7 :Privacy.SumCode;
  unmasks @8 :Privacy.Unmasking;
}

struct ShardFolded {
  round @0 :UInt64;
  epoch @1 :UInt32;
  traffic @2 :List(Traffic);
  rank @3 :UInt32;  # Protocol 2, as are the rest.
  incarnation @4 :UInt32;
  leftOut @5 :List(UInt32);
}

struct Rejection {
  rank @0 :UInt32;
  incarnation @1 :UInt32;
  reason @2 :Text;
}

struct SaveRequest {
  stamp @0 :UInt64;
  round @1 :UInt64;
}

struct StateBlocks {
  stamp @0 :UInt64;
  part @1 :UInt8;  # StatePart
  run @2 :BlockRun;
}

struct StateSaved {
  stamp @0 :UInt64;
  error @1 :Text;
}

struct ScriptReport {
  manifest @0 :List(ManifestTensor);
  weights @1 :FileId;
  constants @2 :FileId;
  statistics @3 :List(Float32);
  samples @4 :UInt64;
}

struct ScriptLog {
  struct NamedFigure {
    name @0 :Text;
    value @1 :Float64;
  }
  step @0 :UInt64;
  figures @1 :List(NamedFigure);
}
