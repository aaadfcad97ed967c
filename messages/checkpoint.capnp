@0xd3b1c07a5e94f268;
# The records of a checkpoint file, which docs/formats.md describes. The C++ types of the same
# names, in core/sync/checkpoint.hpp and core/train/run_checkpoint.hpp, say what the fields mean.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");
using Samples = import "data.capnp";
using import "manifest.capnp".ManifestTensor;

struct Record {
  union {
    version @0 :UInt32;
    piece @1 :StatePiece;
    run @2 :RunCheckpoint;
    worker @3 :WorkerCheckpoint;
  }
}

struct StatePiece {
  part @0 :UInt8;  # StatePart
  index @1 :UInt32;
  floats @2 :Data;
}

struct Metrics {
  values @0 :List(Float64);
  predicted @1 :List(UInt64);
  confusion @2 :List(UInt64);
  baseline @3 :Float64;
}

struct CommittedModel {
  struct NodeScore {
    node @0 :Text;
    samples @1 :UInt64;
    accuracy @2 :Float64;
    loss @3 :Float64;
    figures @4 :Metrics;
  }
  syncs @0 :UInt64;
  step @1 :UInt64;
  theta @2 :Float64;
  lag @3 :UInt32;
  residueNorm @4 :Float64;
  elapsed @5 :Float64;
  monitorBytes @6 :UInt64;
  wireBytes @7 :UInt64;
  traffic @8 :List(UInt64);  # For each LayerKind: up packed and plain, down packed and plain.
  accuracy @9 :Float64;
  loss @10 :Float64;
  byClass @11 :List(Samples.ClassScore);
  byNode @12 :List(NodeScore);
  statistics @13 :List(Float32);
  fileBytes @14 :UInt64;
  figures @15 :Metrics;  # May be null.
}

struct RunCheckpoint {
  struct Setting {
    key @0 :Text;
    value @1 :Text;
  }
  struct SavedWorker {
    name @0 :Text;
    samples @1 :UInt64;
    hasShare @2 :Bool;
    share @3 :UInt32;
    present @4 :Bool;
    saved @5 :Bool;
  }
  run @0 :UInt64;
  stamp @1 :UInt64;
  identity @2 :List(Setting);
  committed @3 :CommittedModel;
  newMonitor @4 :Bool;
  scoredStep @5 :UInt64;
  reached @6 :CommittedModel;  # Null unless the target was met.
  workers @7 :List(SavedWorker);
  terms @8 :Samples.DataTerms;
  manifest @9 :List(ManifestTensor);  # Null in a checkpoint of covey 0.1.
  best @10 :CommittedModel;  # Only without `reached`, whose pieces then hold its weights.
  scoresSinceBest @11 :UInt64;
  privacySpending @12 :Float64;
}

struct WorkerCheckpoint {
  stamp @0 :UInt64;
  updates @1 :UInt64;
}
