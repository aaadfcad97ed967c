#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/element_type.hpp"
#include "core/error.hpp"
#include "core/formats/tensor_value.hpp"
#include "core/sync/manifest.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/settings.hpp"
#include "core/train/setup.hpp"
#include "core/watch/report.hpp"
#include "enums.capnp.h"

// Maps C++ enumerators to the values of enums.capnp by name, so a C++ enum may be reordered freely.
// An enumerator that has no entry here does not compile.

namespace covey::schema {

inline constexpr std::uint8_t no_enumerator = 255;

#define AS(name, NAME) \
  case local::name:    \
    return static_cast<std::uint8_t>(stored::NAME);

#define WIRE_ENUM(type, Type, entries)                                        \
  constexpr const char* enum_name(std::type_identity<type>) { return #Type; } \
  constexpr std::uint8_t to_wire(type value) {                                \
    using local = type;                                                       \
    using stored = Type;                                                      \
    switch (value) { entries }                                                \
    return no_enumerator;                                                     \
  }

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
// clang-format off
WIRE_ENUM(block_format, BlockFormat,
  AS(dense, DENSE) AS(patch, PATCH) AS(signs, SIGNS) AS(grid, GRID) AS(masked, MASKED)
  AS(strided, STRIDED))
WIRE_ENUM(channel_order, ChannelOrder,
  AS(rgb, RGB) AS(bgr, BGR) AS(grey, GREY))
WIRE_ENUM(column_type, ColumnType,
  AS(number, NUMBER) AS(category, CATEGORY) AS(boolean, BOOLEAN) AS(date, DATE) AS(ignore, IGNORE))
WIRE_ENUM(compressor_kind, CompressorKind,
  AS(none, NONE) AS(adacomp, ADACOMP) AS(local_selection, LOCAL_SELECTION) AS(dryden, DRYDEN)
  AS(ternary, TERNARY))
WIRE_ENUM(download_kind, DownloadKind,
  AS(change, CHANGE) AS(whole, WHOLE) AS(resumed, RESUMED) AS(final, FINAL))
WIRE_ENUM(element_type, ElementType,
  AS(float32, FLOAT32) AS(uint8, UINT8) AS(int8, INT8) AS(uint16, UINT16) AS(int16, INT16)
  AS(int32, INT32) AS(int64, INT64) AS(boolean, BOOLEAN) AS(float16, FLOAT16) AS(float64, FLOAT64)
  AS(uint32, UINT32) AS(uint64, UINT64) AS(bfloat16, BFLOAT16) AS(encoded, ENCODED))
WIRE_ENUM(layer_kind, LayerKind,
  AS(convolution, CONVOLUTION) AS(dense, DENSE) AS(recurrent, RECURRENT)
  AS(normalisation, NORMALISATION))
WIRE_ENUM(monitor_kind, MonitorKind,
  AS(linear, LINEAR) AS(sketch, SKETCH))
WIRE_ENUM(node_status, NodeStatus,
  AS(up, UP) AS(silent, SILENT) AS(lost, LOST) AS(awaited, AWAITED))
WIRE_ENUM(optimizer_kind, OptimizerKind,
  AS(sgd, SGD) AS(momentum, MOMENTUM) AS(nesterov, NESTEROV) AS(adam, ADAM) AS(adamw, ADAMW))
WIRE_ENUM(precision_kind, PrecisionKind,
  AS(fp32, FP32) AS(bf16, BF16))
WIRE_ENUM(rate_schedule, RateSchedule,
  AS(constant, CONSTANT) AS(step, STEP) AS(cosine, COSINE))
WIRE_ENUM(round_kind, RoundKind,
  AS(steps, STEPS) AS(gradients, GRADIENTS) AS(weights, WEIGHTS))
WIRE_ENUM(schedule_kind, ScheduleKind,
  AS(dynacomm, DYNACOMM) AS(sequential, SEQUENTIAL) AS(layerwise, LAYERWISE) AS(ibatch, IBATCH))
WIRE_ENUM(span_kind, SpanKind,
  AS(pull, PULL) AS(push, PUSH) AS(tensor, TENSOR) AS(unpack, UNPACK) AS(forward, FORWARD)
  AS(backward, BACKWARD) AS(pack, PACK) AS(monitor, MONITOR) AS(stage, STAGE) AS(fold, FOLD)
  AS(score, SCORE))
WIRE_ENUM(split_kind, SplitKind,
  AS(iid, IID) AS(sorted, SORTED) AS(label, LABEL) AS(dirichlet, DIRICHLET))
WIRE_ENUM(state_part, StatePart,
  AS(model, MODEL) AS(server_model, SERVER_MODEL) AS(first_moment, FIRST_MOMENT)
  AS(second_moment, SECOND_MOMENT) AS(residue, RESIDUE) AS(monitor_model, MONITOR_MODEL)
  AS(direction, DIRECTION) AS(reached_model, REACHED_MODEL))
WIRE_ENUM(strategy_kind, StrategyKind,
  AS(fda, FDA) AS(sync, SYNC) AS(fedavg, FEDAVG) AS(fedavgm, FEDAVGM) AS(fedadam, FEDADAM)
  AS(automatic, AUTOMATIC))
WIRE_ENUM(task_kind, TaskKind,
  AS(classification, CLASSIFICATION) AS(regression, REGRESSION) AS(next_token, NEXT_TOKEN))
WIRE_ENUM(tensor_role, TensorRole,
  AS(trained, TRAINED) AS(statistic, STATISTIC) AS(frozen, FROZEN) AS(constant, CONSTANT))
WIRE_ENUM(value_kind, ValueKind, AS(tensor, TENSOR) AS(text, TEXT) AS(sequence, SEQUENCE)
  AS(map, MAP) AS(optional, OPTIONAL))
// clang-format on
#pragma GCC diagnostic pop

#undef WIRE_ENUM
#undef AS

template <class Enum>
Enum from_wire(std::uint8_t number) {
  static constexpr auto by_number = [] {
    std::array<std::optional<Enum>, no_enumerator + 1> table{};
    for (int each = 0; each < no_enumerator; ++each) {
      const auto value = static_cast<Enum>(each);
      if (to_wire(value) != no_enumerator) table[to_wire(value)] = value;
    }
    return table;
  }();
  if (const auto value = by_number[number]) return *value;
  throw protocol_error("a message names a {}, number {}, that this version lacks",
                       enum_name(std::type_identity<Enum>()), number);
}

}  // namespace covey::schema
