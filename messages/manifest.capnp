@0xc7e25a91d4b3f806;
# A model's manifest, in messages and in checkpoints. The C++ types are in core/sync/manifest.hpp.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("covey::schema");

struct ManifestTensor {
  name @0 :Text;
  shape @1 :List(UInt64);
  type @2 :UInt8;  # ElementType
  role @3 :UInt8;  # TensorRole
  layer @4 :Text;
  kind @5 :UInt8;  # LayerKind
  aliases @6 :List(Text);
  digest @7 :Text;
}
