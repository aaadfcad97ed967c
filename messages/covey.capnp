@0x9a6dc3f7f118918f;
# Every message between nodes. The C++ types of the same names, in core/sync/protocol.hpp and
# messages/cluster.hpp, say what the fields mean. Times are in seconds, rates in bytes a second.
# A UInt8 that is called a kind or a format is the number of the C++ enumerator.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");
using Samples = import "data.capnp";
using Inspection = import "inspection.capnp";
using import "limits.capnp".LinkLimits;
using import "pipeline.capnp".PipelineMessage;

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
    serverAssignment @6 :ServerAssignment;
    workerReady @7 :WorkerReady;
    serverReady @8 :UInt16;
    runStart @9 :RunStart;
    attach @10 :Attach;
    failure @11 :Failure;
    stop @12 :Void;
    farewell @13 :Farewell;

    # A round.
    roundPlan @14 :RoundPlan;
    monitorStates @15 :MonitorStates;
    verdict @16 :Verdict;
    roundReport @17 :RoundReport;
    updateRun @18 :BlockRun;
    modelRun @19 :BlockRun;
    shardOrder @20 :ShardOrder;
    shareFolded @21 :ShareFolded;
    snapshotRequest @22 :Void;
    snapshotRun @23 :BlockRun;
    scheduleChange @24 :ScheduleChange;

    pipeline @25 :PipelineMessage;

    # Faults and checkpoints.
    serverLost @26 :Text;
    rejection @27 :Rejection;
    saveOrder @28 :SaveOrder;
    stateRun @29 :StateRun;
    shareReady @30 :Void;
    stateSaved @31 :StateSaved;
    keepOrder @32 :List(UInt64);

    # The model and the data.
    dataReport @33 :DataReport;
    modelOrder @34 :ModelOrder;
    fileRun @35 :BlockRun;
    workerScore @36 :WorkerScore;

    inspectionRequest @37 :Inspection.InspectionRequest;
    nodeReport @38 :Inspection.NodeReport;
  }
}

struct Hello {
  protocol @0 :UInt32;
  version @1 :Text;
  name @2 :Text;
  machine @3 :Text;
  hasData @4 :Bool;
}

struct Optimizer {
  kind @0 :UInt8;
  rate @1 :Float64;
  momentum @2 :Float64;
  beta1 @3 :Float64;
  beta2 @4 :Float64;
  epsilon @5 :Float64;
  weightDecay @6 :Float64;
  scheduleKind @7 :UInt8;
  decayEvery @8 :UInt64;
  decayFactor @9 :Float64;
  totalSteps @10 :UInt64;
}

struct ModelOrder {
  name @0 :Text;
  input @1 :Samples.Shape;
  classes @2 :UInt64;
  hidden @3 :List(UInt64);
  taskKind @4 :UInt8;
  freeze @5 :List(Text);
  initialise @6 :Bool;
  freezeStatistics @7 :Bool;
  terms @8 :Samples.Terms;
  fileBytes @9 :UInt64;
}

struct DataReport {
  origin @0 :Text;
  terms @1 :Samples.Terms;
  samples @2 :UInt64;
  tests @3 :UInt64;
  classCounts @4 :List(UInt64);
  freeMemory @5 :UInt64;
}

struct TrainingSettings {
  seed @0 :UInt64;
  batch @1 :UInt32;
  optimizer @2 :Optimizer;
  strategyKind @3 :UInt8;
  monitorKind @4 :UInt8;
  serverRate @5 :Float64;
  servers @6 :UInt32;
  scheduleKind @7 :UInt8;
  uploadKind @8 :UInt8;
  downloadKind @9 :UInt8;
  convolutionBin @10 :UInt32;
  denseBin @11 :UInt32;
  sentShare @12 :Float64;
}

struct DataAssignment {
  source @0 :Text;
  holdsOutTest @1 :Bool;
  splitKind @2 :UInt8;
  sortedShare @3 :Float64;
  label @4 :Int32;
  alpha @5 :Float64;
  seed @6 :UInt64;
  share @7 :UInt32;
  shares @8 :UInt32;
  test @9 :Text;
  options @10 :Samples.Options;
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
}

struct ServerAssignment {
  name @0 :Text;
  shard @1 :UInt32;
  settings @2 :TrainingSettings;
  listenHost @3 :Text;
  toCoordinator @4 :LinkLimits;
  toWorkers @5 :List(LinkLimits);
  firstRound @6 :UInt64;
  restores @7 :Bool;
}

struct WorkerReady {
  samples @0 :UInt64;
  modelHash @1 :Text;
  step @2 :Float64;
  restored @3 :Bool;
}

struct RunStart {
  struct Server {
    host @0 :Text;
    port @1 :UInt16;
    limits @2 :LinkLimits;
  }
  totalSteps @0 :UInt64;
  servers @1 :List(Server);
  ticket @2 :UInt32;
}

struct Attach {
  rank @0 :UInt32;
  ticket @1 :UInt32;
}

struct Failure {
  reason @0 :Text;
  badInput @1 :Bool;
}

struct Farewell {
  step @0 :Float64;
  serverBytes @1 :UInt64;
  predictedStep @2 :Float64;
  planningTime @3 :Float64;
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
}

struct WorkerScore {
  round @0 :UInt64;
  loss @1 :Float64;
  correct @2 :UInt64;
  samples @3 :UInt64;
  byClass @4 :List(Samples.ClassScore);
}

struct MonitorStates {
  round @0 :UInt64;
  epoch @1 :UInt32;
  firstStep @2 :UInt64;
  values @3 :List(Float32);
}

struct Verdict {
  round @0 :UInt64;
  epoch @1 :UInt32;
  step @2 :UInt64;
  synchronise @3 :Bool;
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
  # One entry for each kind of layer.
  upPacked @0 :UInt64;
  upPlain @1 :UInt64;
  downPacked @2 :UInt64;
  downPlain @3 :UInt64;
}

struct BlockRun {
  struct Block {
    index @0 :UInt32;
    format @1 :UInt8;
    bytes @2 :Data;
  }
  round @0 :UInt64;
  epoch @1 :UInt32;
  blocks @2 :List(Block);
  traffic @3 :List(Traffic);  # Snapshots and states only.
  queued @4 :Float64;
  receivedBytes @5 :Float64;
  receivedTime @6 :Float64;
}

struct ShardOrder {
  struct Member {
    rank @0 :UInt32;
    weight @1 :Float32;
    stale @2 :Bool;
    ticket @3 :UInt32;
  }
  round @0 :UInt64;
  epoch @1 :UInt32;
  start @2 :UInt64;
  members @3 :List(Member);
}

struct ShareFolded {
  round @0 :UInt64;
  epoch @1 :UInt32;
  traffic @2 :List(Traffic);
}

struct Rejection {
  rank @0 :UInt32;
  ticket @1 :UInt32;
  reason @2 :Text;
}

struct SaveOrder {
  stamp @0 :UInt64;
  round @1 :UInt64;
}

struct StateRun {
  stamp @0 :UInt64;
  partKind @1 :UInt8;
  run @2 :BlockRun;
}

struct StateSaved {
  stamp @0 :UInt64;
  error @1 :Text;
}
