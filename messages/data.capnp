@0xe4a9c25b7d10f683;
# Descriptions of data, in messages and in checkpoints. Samples themselves never travel. The C++
# types in core/data/options.hpp and core/train/setup.hpp say what the fields mean.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");

struct SampleShape {
  channels @0 :UInt64;
  height @1 :UInt64;
  width @2 :UInt64;
}

struct Preprocessing {
  height @0 :UInt64;
  width @1 :UInt64;
  letterbox @2 :Bool;
  channels @3 :UInt8;  # ChannelOrder
  mean @4 :List(Float32);
  deviation @5 :List(Float32);
}

struct DataOptions {
  hasTask @0 :Bool;
  task @1 :UInt8;  # TaskKind
  target @2 :Text;
  ignore @3 :List(Text);
  preparation @4 :Preprocessing;
  flip @5 :Bool;
  crop @6 :Bool;
  length @7 :UInt64;
  shape @8 :SampleShape;  # May be null.
  classes @9 :List(Text);
  columns @10 :List(Text);
  channelsLast @11 :Bool;  # Protocol 2.
}

struct DataTerms {
  options @0 :DataOptions;
  preparation @1 :Preprocessing;
  outputs @2 :UInt64;
}

struct ClassScore {
  correct @0 :UInt64;
  samples @1 :UInt64;
}
