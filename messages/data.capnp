@0xe4a9c25b7d10f683;
# Descriptions of data, in messages and in checkpoints. Samples themselves never travel. The C++
# types in core/data/options.hpp and core/sync/setup.hpp say what the fields mean.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");

struct Shape {
  channels @0 :UInt64;
  height @1 :UInt64;
  width @2 :UInt64;
}

struct Preparation {
  height @0 :UInt64;
  width @1 :UInt64;
  letterbox @2 :Bool;
  channelsKind @3 :UInt8;
  mean @4 :List(Float32);
  deviation @5 :List(Float32);
}

struct Options {
  hasTask @0 :Bool;
  taskKind @1 :UInt8;
  target @2 :Text;
  ignore @3 :List(Text);
  preparation @4 :Preparation;
  flip @5 :Bool;
  crop @6 :Bool;
  length @7 :UInt64;
  shape @8 :Shape;  # May be null.
  classes @9 :List(Text);
  columns @10 :List(Text);
}

struct Terms {
  options @0 :Options;
  preparation @1 :Preparation;
  outputs @2 :UInt64;
}

struct ClassScore {
  correct @0 :UInt64;
  samples @1 :UInt64;
}
