#include "messages/inspection_codec.hpp"

#include <cmath>

#include "messages/fields.hpp"

namespace covey {
namespace {

void write_fact(schema::Fact::Builder out, const fact& in) {
  out.setName(in.name);
  if (const auto* one = std::get_if<double>(&in.value)) {
    out.setNumber(*one);
  } else if (const auto* list = std::get_if<std::vector<double>>(&in.value)) {
    out.setNumbers(kj::arrayPtr(list->data(), list->size()));
  } else {
    out.setText(std::get<std::string>(in.value));
  }
}

fact read_fact(schema::Fact::Reader in) {
  fact one;
  one.name = in.getName();
  if (in.isText()) one.value = std::string(in.getText());
  if (in.isNumbers()) one.value = read_numbers(in.getNumbers());
  if (in.isNumber()) one.value = in.getNumber();
  return one;
}

void write_actor(schema::ActorReport::Builder out, const actor_report& in) {
  out.setRole(in.role);
  out.setState(in.state);
  out.setWaitsFor(in.waits_for);
  out.setMailbox(in.mailbox);
  out.setMessages(in.messages);
  out.setBytes(in.bytes);
  out.setBusy(in.busy.count());
  write_all(out.initFacts(in.facts.size()), in.facts, write_fact);
}

actor_report read_actor(schema::ActorReport::Reader in) {
  return {
      in.getRole(),     in.getState(), in.getWaitsFor(),      in.getMailbox(),
      in.getMessages(), in.getBytes(), seconds(in.getBusy()), read_all(in.getFacts(), read_fact)};
}

void write_link(schema::LinkReport::Builder out, const link_report& in) {
  out.setPeer(in.peer);
  out.setSent(in.sent);
  out.setReceived(in.received);
  out.setSendRate(in.send_rate);
  out.setReceiveRate(in.receive_rate);
  out.setBandwidth(in.bandwidth);
  out.setRoundTrip(in.round_trip.count());
  out.setQueued(in.queued);
  out.setTransferTime(in.transfer_time.count());
  out.setMessages(in.messages);
  out.setBusy(in.busy.count());
}

link_report read_link(schema::LinkReport::Reader in) {
  return {in.getPeer(),
          in.getSent(),
          in.getReceived(),
          in.getSendRate(),
          in.getReceiveRate(),
          in.getBandwidth(),
          seconds(in.getRoundTrip()),
          in.getQueued(),
          in.getMessages(),
          seconds(in.getBusy()),
          seconds(in.getTransferTime())};
}

/// Times are sorted, which NaN would derail.
instant read_instant(double count) {
  if (!(std::abs(count) < 1e12)) throw protocol_error("a report has a time of {}", count);
  return instant(seconds(count));
}

void write_span(schema::Span::Builder out, const timed_span& in) {
  out.setKind(number(in.kind));
  out.setBegin(in.begin.time_since_epoch().count());
  out.setEnd(in.end.time_since_epoch().count());
  out.setRound(in.round);
  out.setStep(in.step);
  out.setFirstLayer(in.first_layer);
  out.setLastLayer(in.last_layer);
  out.setBytes(in.bytes);
  if (!in.peer.empty()) out.setPeer(in.peer);
}

timed_span read_span(schema::Span::Reader in) {
  return {enumerator(in.getKind(), span_kind::score),
          read_instant(in.getBegin()),
          read_instant(in.getEnd()),
          in.getRound(),
          in.getStep(),
          in.getFirstLayer(),
          in.getLastLayer(),
          in.getBytes(),
          in.getPeer()};
}

}  // namespace

void write_report(schema::NodeReport::Builder out, const node_report& in) {
  out.setPid(in.pid);
  out.setClock(in.clock.time_since_epoch().count());
  write_all(out.initActors(in.actors.size()), in.actors, write_actor);
  write_all(out.initLinks(in.links.size()), in.links, write_link);
  write_all(out.initRoundSpans(in.round_spans.size()), in.round_spans, write_span);
  write_all(out.initPlanned(in.planned.size()), in.planned, write_span);
  write_all(out.initTrace(in.trace.size()), in.trace, write_span);
  out.setDroppedSpans(in.dropped_spans);
  out.setName(in.name);
  out.setRole(in.role);
  out.setStatusKind(number(in.status));
  out.setAge(in.age.count());
}

node_report read_report(schema::NodeReport::Reader in) {
  return {in.getPid(),
          read_instant(in.getClock()),
          read_all(in.getActors(), read_actor),
          read_all(in.getLinks(), read_link),
          read_all(in.getRoundSpans(), read_span),
          read_all(in.getPlanned(), read_span),
          read_all(in.getTrace(), read_span),
          in.getDroppedSpans(),
          in.getName(),
          in.getRole(),
          enumerator(in.getStatusKind(), node_status::awaited),
          seconds(in.getAge())};
}

}  // namespace covey
