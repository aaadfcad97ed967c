#pragma once

#include <cmath>

#include "core/watch/report.hpp"
#include "messages/codec.hpp"

// The structs of inspection.capnp.

namespace covey::schema {

/// Times are sorted, which NaN would break.
void check_time(auto wire, instant time) {
  const auto count = time.time_since_epoch().count();
  check(wire, std::abs(count) < 1e12, "a report has a time of {}", count);
}

void describe(auto wire, is<inspection_request> auto& m) {
  FLAGGED(Round, m.round);
  FIELD(Trace, m.trace);
}

/// A value of an unknown type is read as the number 0.
void describe(auto wire, is<fact::content> auto& m) {
  ALTERNATIVE(Number, double);
  ALTERNATIVE(Text, std::string);
  ALTERNATIVE(Numbers, std::vector<double>);
}

void describe(auto wire, is<fact> auto& m) {
  FIELD(Name, m.name);
  describe(wire, m.value);
}

void describe(auto wire, is<actor_report> auto& m) {
  FIELD(Role, m.role);
  FIELD(State, m.state);
  FIELD(WaitsFor, m.waits_for);
  FIELD(Mailbox, m.mailbox);
  FIELD(Messages, m.messages);
  FIELD(Bytes, m.bytes);
  FIELD(Busy, m.busy);
  FIELD(Facts, m.facts);
}

void describe(auto wire, is<link_report> auto& m) {
  FIELD(Peer, m.peer);
  FIELD(Sent, m.sent);
  FIELD(Received, m.received);
  FIELD(SendRate, m.send_rate);
  FIELD(ReceiveRate, m.receive_rate);
  FIELD(Bandwidth, m.bandwidth);
  FIELD(RoundTrip, m.round_trip);
  FIELD(Queued, m.queued);
  FIELD(Messages, m.messages);
  FIELD(Busy, m.busy);
  FIELD(TransferTime, m.transfer_time);
}

void describe(auto wire, is<timed_span> auto& m) {
  FIELD(Kind, m.kind);
  FIELD(Begin, m.begin);
  FIELD(End, m.end);
  FIELD(Round, m.round);
  FIELD(Step, m.step);
  FIELD(FirstLayer, m.first_layer);
  FIELD(LastLayer, m.last_layer);
  FIELD(Bytes, m.bytes);
  NULLABLE(Peer, m.peer);
  check_time(wire, m.begin);
  check_time(wire, m.end);
}

void describe(auto wire, is<node_report> auto& m) {
  FIELD(Pid, m.pid);
  FIELD(Clock, m.clock);
  FIELD(Actors, m.actors);
  FIELD(Links, m.links);
  FIELD(RoundSpans, m.round_spans);
  FIELD(Planned, m.planned);
  FIELD(Trace, m.trace);
  FIELD(DroppedSpans, m.dropped_spans);
  FIELD(Name, m.name);
  FIELD(Role, m.role);
  FIELD(Status, m.status);
  FIELD(Age, m.age);
  check_time(wire, m.clock);
}

}  // namespace covey::schema
