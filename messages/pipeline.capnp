@0xa862e3ba2b85f0a6;
# The messages of a pipeline. The C++ types of the same names, in core/pipeline/protocol.hpp and
# messages/pipeline.hpp, say what the fields mean.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");
using import "limits.capnp".LinkLimits;

struct PipelineMessage {
  union {
    stationAssignment @0 :StationAssignment;
    stationReady @1 :UInt16;
    dialOrder @2 :List(PeerAddress);
    peerGreeting @3 :PeerGreeting;
    peersReached @4 :List(UInt32);
    peerLost @5 :UInt32;
    gaugeOrder @6 :UInt32;
    gaugePart @7 :GaugePart;
    gaugeReading @8 :GaugeReading;
    linkFigure @9 :LinkFigure;
    probeOrder @10 :ProbeOrder;
    layerTimings @11 :List(Float64);
    fileRequest @12 :FilePart;
    filePart @13 :FilePart;

    stationOrder @14 :StationOrder;
    stagesLoaded @15 :UInt32;
    admission @16 :Admission;
    itemNotice @17 :ItemNotice;
    inputEnd @18 :InputEnd;
    tensorPart @19 :TensorPart;
    itemFailure @20 :ItemFailure;
    paceReport @21 :PaceReport;
    linkUsage @22 :LinkUsage;  # Protocol 2, as is the next.
    decoderTimings @23 :DecoderTimings;
  }
}

struct InputSettings {
  sources @0 :List(Text);
  repeat @1 :UInt64;
  dropStale @2 :Bool;
  height @3 :UInt32;
  width @4 :UInt32;
  letterbox @5 :Bool;
  channels @6 :UInt8;  # ChannelOrder
  mean @7 :List(Float32);
  deviation @8 :List(Float32);
  columns @9 :List(Text);  # Protocol 2, as are the rest.
  vocabulary @10 :List(Text);
  length @11 :UInt64;
  table @12 :import "data.capnp".TableOptions;
  ignore @13 :List(Text);
  skip @14 :UInt64;
}

struct TensorSpec {
  name @0 :Text;
  type @1 :UInt8;  # ElementType
  shape @2 :List(Int64);
  kind @3 :UInt8;  # ValueKind. Protocol 2, as is the next.
  anyRank @4 :Bool;
}

struct StationAssignment {
  name @0 :Text;
  index @1 :UInt32;
  run @2 :UInt64;
  threads @3 :UInt32;
  slowdown @4 :Float64;
  listens @5 :Bool;
  listenHost @6 :Text;
  limits @7 :List(LinkLimits);
  input @8 :InputSettings;
  modelInputs @9 :List(TensorSpec);
}

struct PeerAddress {
  index @0 :UInt32;
  host @1 :Text;
  port @2 :UInt16;
}

struct PeerGreeting {
  run @0 :UInt64;
  index @1 :UInt32;
}

struct GaugePart {
  last @0 :Bool;
  bytes @1 :Data;
}

struct GaugeReading {
  bytes @0 :UInt64;
  time @1 :Float64;
}

struct LinkFigure {
  peer @0 :UInt32;
  rate @1 :Float64;
  roundTrip @2 :Float64;
}

struct FileId {
  sha256 @0 :Text;
  size @1 :UInt64;
}

struct ProbeOrder {
  probe @0 :FileId;
  memory @1 :UInt64;
  isDecoder @2 :Bool;  # Protocol 2.
}

struct DecoderTimings {
  layerSeconds @0 :List(Float64);
  rowShares @1 :List(Float64);
  promptShares @2 :List(Float64);
  freeMemory @3 :UInt64;
}

struct FilePart {
  sha256 @0 :Text;
  offset @1 :UInt64;
  bytes @2 :Data;  # Not in a request.
}

struct Route {
  tensor @0 :UInt32;
  nodes @1 :List(UInt32);
}

struct StationOrder {
  struct StageTask {
    package @0 :FileId;
    inputs @1 :List(UInt32);
    outputs @2 :List(Route);
    firstLayer @3 :UInt32;
    lastLayer @4 :UInt32;
  }
  generation @0 :UInt32;
  stages @1 :List(StageTask);
  direct @2 :List(UInt32);
  lanes @3 :List(List(Route));
  slots @4 :UInt32;  # Protocol 2, as are the rest.
  context @5 :UInt32;
  inPlace @6 :Bool;
  bundles @7 :Bool;
}

struct Admission {
  generation @0 :UInt32;
  item @1 :UInt64;
  lane @2 :UInt32;
  oldest @3 :UInt64;
  more @4 :UInt32;  # Protocol 2.
}

struct ItemNotice {
  item @0 :UInt64;
  number @1 :UInt64;
  rows @2 :UInt32;
  name @3 :Text;
  hasTime @4 :Bool;
  time @5 :Float64;
  error @6 :Text;
  batch @7 :UInt32;
  copies @8 :UInt32;  # Protocol 2, as is the next.
  warning @9 :Text;
}

struct InputEnd {
  items @0 :UInt64;
  error @1 :Text;
}

struct TensorPart {
  to @0 :UInt32;
  generation @1 :UInt32;
  item @2 :UInt64;
  oldest @3 :UInt64;
  tensor @4 :UInt32;
  type @5 :UInt8;  # ElementType
  shape @6 :List(Int64);
  offset @7 :UInt64;
  bytes @8 :Data;
  queued @9 :Float64;
}

struct ItemFailure {
  generation @0 :UInt32;
  item @1 :UInt64;
  reason @2 :Text;
}

struct PaceReport {
  generation @0 :UInt32;
  busy @1 :Float64;
  peakMemory @2 :UInt64;
  moreRows @3 :Float64;  # Protocol 2.
}

struct LinkUsage {
  peer @0 :UInt32;
  rate @1 :Float64;
  busy @2 :Float64;
}
