@0xd41c5b7e93a20f68;
# Inspection. The C++ types are in core/watch/report.hpp.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");

struct InspectionRequest {
  hasRound @0 :Bool;
  round @1 :UInt64;
  trace @2 :Bool;
}

struct Fact {
  name @0 :Text;
  union {
    number @1 :Float64;
    text @2 :Text;
    numbers @3 :List(Float64);
  }
}

struct ActorReport {
  role @0 :Text;
  state @1 :Text;
  waitsFor @2 :Text;
  mailbox @3 :UInt64;
  messages @4 :UInt64;
  bytes @5 :UInt64;
  busy @6 :Float64;
  facts @7 :List(Fact);
}

struct LinkReport {
  peer @0 :Text;
  sent @1 :UInt64;
  received @2 :UInt64;
  sendRate @3 :Float64;
  receiveRate @4 :Float64;
  bandwidth @5 :Float64;
  roundTrip @6 :Float64;
  queued @7 :UInt64;
  messages @8 :UInt64;
  busy @9 :Float64;
  transferTime @10 :Float64;
}

struct TimedSpan {
  begin @0 :Float64;
  end @1 :Float64;
  round @2 :UInt64;
  step @3 :UInt64;
  firstLayer @4 :UInt32;
  lastLayer @5 :UInt32;
  bytes @6 :UInt32;
  kind @7 :UInt8;  # SpanKind
  peer @8 :Text;
}

struct NodeReport {
  pid @0 :UInt32;
  clock @1 :Float64;
  actors @2 :List(ActorReport);
  links @3 :List(LinkReport);
  roundSpans @4 :List(TimedSpan);
  planned @5 :List(TimedSpan);
  trace @6 :List(TimedSpan);
  droppedSpans @7 :UInt64;
  name @8 :Text;
  role @9 :Text;
  status @10 :UInt8;  # NodeStatus
  age @11 :Float64;
}
