@0xc41e7b92a6d3f058;
# The parts of messages that are for secure aggregation and differential privacy, since protocol 2.
# The C++ types of the same names, in core/privacy, say what the fields mean.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");

struct PrivacySettings {
  secure @0 :Bool;
  minWorkers @1 :UInt32;
  sharedCode @2 :Bool;
  clip @3 :Float64;
  noise @4 :Float64;
  epsilon @5 :Float64;
  delta @6 :Float64;
}

struct MaskingKey {
  key @0 :List(UInt8);
  certificate @1 :List(UInt8);
  signature @2 :List(UInt8);
}

struct SumCode {
  bits @0 :UInt32;
  stride @1 :UInt32;
  phase @2 :UInt32;
}

struct MaskingPlan {
  ranks @0 :List(UInt32);
  samples @1 :List(UInt64);
  keys @2 :List(MaskingKey);
  code @3 :SumCode;
  ranges @4 :List(Float32);
  repeated @5 :Bool;
}

struct Unmasking {
  seeds @0 :List(List(UInt8));
  ranges @1 :List(Float32);
}

struct SeedShares {
  round @0 :UInt64;
  epoch @1 :UInt32;
  shares @2 :List(UInt8);
}
