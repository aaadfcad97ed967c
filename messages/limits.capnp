@0x817469a65d85538b;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");

struct LinkLimits {
  interfaceRate @0 :Float64;
  sendRate @1 :Float64;
  receiveLatency @2 :Float64;
  peer @3 :Text;
}
