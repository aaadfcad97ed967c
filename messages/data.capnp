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
  channelsLast @11 :Bool;  # Protocol 2, as are the rest.
  table @12 :TableOptions;  # May be null.
  classWeights @13 :List(Float32);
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

struct Moments {
  count @0 :UInt64;
  mean @1 :Float64;
  squares @2 :Float64;
}

struct ScoreDetails {
  struct RankBin {
    bin @0 :UInt32;
    positives @1 :UInt32;
    negatives @2 :UInt32;
  }

  struct ErrorSums {
    absolute @0 :Float64;
    squared @1 :Float64;
    targets @2 :Moments;
  }

  samples @0 :UInt64;
  predicted @1 :List(UInt64);
  confusion @2 :List(UInt64);
  rankings @3 :List(List(RankBin));
  errors @4 :List(ErrorSums);
}

struct TablePlan {
  struct Column {
    name @0 :Text;
    type @1 :UInt8;  # ColumnType
    mean @2 :Float32;
    factor @3 :Float32;
    flagsMissing @4 :Bool;
    categories @5 :List(List(Text));
    leftOut @6 :Text;
  }

  columns @0 :List(Column);
  isMatrix @1 :Bool;
  target @2 :Text;
  targetMean @3 :Float32;
  targetScale @4 :Float32;
}

struct TableOptions {
  struct StatedType {
    column @0 :Text;
    type @1 :UInt8;  # ColumnType
  }

  isPrepared @0 :Bool;
  encoding @1 :Text;
  sheet @2 :Text;
  decimal @3 :Text;
  dateOrder @4 :Text;
  types @5 :List(StatedType);
  minCategoryRows @6 :UInt32;
  plan @7 :TablePlan;  # May be null.
}

struct TableSummary {
  struct SpellingCount {
    spelling @0 :Text;
    rows @1 :UInt64;
  }

  struct Column {
    name @0 :Text;
    type @1 :UInt8;  # ColumnType
    filled @2 :UInt64;
    missing @3 :UInt64;
    values @4 :Moments;
    spellings @5 :List(SpellingCount);
    hasNumbers @6 :Bool;
    isBinary @7 :Bool;
    isNumeric @8 :Bool;
    isIdentifier @9 :Bool;
    problem @10 :Text;
    warning @11 :Text;
  }

  columns @0 :List(Column);
  target @1 :Text;
  targets @2 :Moments;
}
