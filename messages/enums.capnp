@0xb6f0d48c31a7e952;
# The values of the enumerated fields, in messages and in checkpoints. Those fields are UInt8, since
# Cap'n Proto's own enums take 16 bits, and each names its enum in a comment. New values go last.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");

enum BlockFormat { dense @0; patch @1; signs @2; grid @3; masked @4; strided @5; }
enum ChannelOrder { rgb @0; bgr @1; grey @2; }
enum ColumnType { number @0; category @1; boolean @2; date @3; ignore @4; }
enum CompressorKind { none @0; adacomp @1; localSelection @2; dryden @3; ternary @4; }
enum DownloadKind { change @0; whole @1; resumed @2; final @3; }
enum ElementType {
  # The numbers are ONNX's. A reader refuses undefined, string and the complex types.
  undefined @0; float32 @1; uint8 @2; int8 @3; uint16 @4; int16 @5; int32 @6; int64 @7; string @8;
  boolean @9; float16 @10; float64 @11; uint32 @12; uint64 @13; complex64 @14; complex128 @15;
  bfloat16 @16;
  encoded @17;  # Not ONNX's number. Protocol 2.
}
enum LayerKind { convolution @0; dense @1; recurrent @2; normalisation @3; }
enum MonitorKind { linear @0; sketch @1; }
enum NodeStatus { up @0; silent @1; lost @2; awaited @3; }
enum OptimizerKind { sgd @0; momentum @1; nesterov @2; adam @3; adamw @4; }
enum PrecisionKind { fp32 @0; bf16 @1; }
enum RateSchedule { constant @0; step @1; cosine @2; }
enum RoundKind { steps @0; gradients @1; weights @2; }
enum ScheduleKind { dynacomm @0; sequential @1; layerwise @2; ibatch @3; }
enum SpanKind {
  pull @0; push @1; tensor @2; unpack @3; forward @4; backward @5; pack @6; monitor @7; stage @8;
  fold @9; score @10;
}
enum SplitKind { iid @0; sorted @1; label @2; dirichlet @3; }
enum StatePart {
  model @0; serverModel @1; firstMoment @2; secondMoment @3; residue @4; monitorModel @5;
  direction @6; reachedModel @7;
}
enum StrategyKind { fda @0; sync @1; fedavg @2; fedavgm @3; fedadam @4; automatic @5; }
enum TaskKind { classification @0; regression @1; nextToken @2; }
enum TensorRole { trained @0; statistic @1; frozen @2; constant @3; }
enum ValueKind { tensor @0; text @1; sequence @2; map @3; optional @4; }
