#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/units.hpp"

// What a node says about itself when it is inspected.

namespace covey {

/// A named value that only one kind of actor reports. The name includes the unit.
struct fact {
  using content = std::variant<double, std::string, std::vector<double>>;

  std::string name;
  content value;
};

struct actor_report {
  std::string role;
  std::string state;
  std::string waits_for;      ///< Empty if it waits for nothing in particular.
  std::uint64_t mailbox = 0;  ///< Messages still queued when it took the last one.
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;  ///< The size of the messages that came over a link.
  seconds busy{};
  std::vector<fact> facts;
};

/// One end of a link. Rates are bytes a second, over about the last second.
struct link_report {
  std::string peer;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  double send_rate = 0;
  double receive_rate = 0;
  double bandwidth = 0;  ///< The rate of the latest bulk received; zero before any.
  seconds round_trip{};
  std::uint64_t queued = 0;  ///< Messages that have yet to leave.
  std::uint64_t messages = 0;
  seconds busy{};
  seconds transfer_time{};  ///< The time spent receiving blocks or tensors.
};

/// The first three are transfers, which the node that receives them times.
enum class span_kind : std::uint8_t {
  pull,
  push,
  tensor,
  unpack,
  forward,
  backward,
  pack,
  monitor,
  stage,
  fold,
  score,
};

inline const char* name_of(span_kind kind) {
  constexpr std::array names{"pull", "push",    "tensor", "unpack", "forward", "backward",
                             "pack", "monitor", "stage",  "fold",   "score"};
  return names.at(static_cast<std::size_t>(kind));
}

inline bool is_transfer(span_kind kind) { return kind <= span_kind::tensor; }

struct timed_span {
  span_kind kind = span_kind::forward;
  instant begin;
  instant end;
  std::uint64_t round = 0;
  std::uint64_t step = 0;  ///< In a pipeline, the item.
  std::uint32_t first_layer = 0;
  std::uint32_t last_layer = 0;
  std::uint64_t bytes = 0;  ///< Only a transfer has `bytes`, and a `peer` that sent them.
  std::string peer;
};

struct inspection_request {
  std::optional<std::uint64_t> round;  ///< Asks for the spans of this round, and for the plan.
  bool trace = false;                  ///< Asks the node to record every span from now on.
};

enum class node_status : std::uint8_t { up, silent, lost, awaited };

inline const char* name_of(node_status status) {
  constexpr std::array names{"up", "silent", "lost", "awaited"};
  return names.at(static_cast<std::size_t>(status));
}

/// Times are on the node's own clock, until the coordinator's inspector converts them to its own.
struct node_report {
  std::uint32_t pid = 0;
  instant clock;
  std::vector<actor_report> actors;
  std::vector<link_report> links;
  std::vector<timed_span> round_spans;
  std::vector<timed_span> planned;  ///< One step with both transfers, from time zero.
  std::vector<timed_span> trace;    ///< Since the last report.
  std::uint64_t dropped_spans = 0;  ///< Spans that did not fit into `trace`.

  // The coordinator's inspector adds these.
  std::string name;
  std::string role;
  node_status status = node_status::up;
  seconds age{};  ///< For a node that is not up: the age of its last report, which this repeats.
};

/// The coordinator's node comes first.
using cluster_report = std::vector<node_report>;

}  // namespace covey
