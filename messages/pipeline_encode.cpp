#include "messages/pipeline_codec.hpp"

namespace covey {
namespace {

using envelope = schema::PipelineMessage::Builder;

template <class T>
kj::ArrayPtr<const T> list_of(const std::vector<T>& numbers) {
  return {numbers.data(), numbers.size()};
}

capnp::Data::Reader data_of(const shared_bytes& bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.view.data()), bytes.view.size()};
}

void write_file(schema::FileId::Builder out, const file_id& in) {
  out.setSha256(in.sha256);
  out.setSize(in.size);
}

void write_route(schema::Route::Builder out, const route& in) {
  out.setTensor(in.tensor);
  out.setNodes(list_of(in.nodes));
}

void write_stage(schema::StationOrder::Stage::Builder out, const stage_task& in) {
  out.setFirstLayer(in.first_layer);
  out.setLastLayer(in.last_layer);
  write_file(out.initPackage(), in.package);
  out.setInputs(list_of(in.inputs));
  write_all(out.initOutputs(in.outputs.size()), in.outputs, write_route);
}

void write_spec(schema::TensorSpec::Builder out, const tensor_spec& in) {
  out.setName(in.name);
  out.setType(number(in.type));
  out.setShape(list_of(in.shape));
}

void write_input(schema::InputSettings::Builder out, const input_settings& in) {
  auto sources = out.initSources(in.sources.size());
  for (unsigned at = 0; at < sources.size(); ++at) sources.set(at, in.sources[at]);
  out.setRepeat(in.repeat);
  out.setDropStale(in.drop_stale);
  out.setHeight(in.preparation.height);
  out.setWidth(in.preparation.width);
  out.setLetterbox(in.preparation.letterbox);
  out.setChannelOrder(number(in.preparation.channels));
  out.setMean(list_of(in.preparation.mean));
  out.setDeviation(list_of(in.preparation.deviation));
}

void write_address(schema::PeerAddress::Builder out, const peer_address& in) {
  out.setIndex(in.index);
  out.setHost(in.host);
  out.setPort(in.port);
}

void write(envelope to, const station_ready& in) { to.setStationReady(in.port); }
void write(envelope to, const peers_reached& in) { to.setPeersReached(list_of(in.peers)); }
void write(envelope to, const peer_lost& in) { to.setPeerLost(in.peer); }
void write(envelope to, const gauge_order& in) { to.setGaugeOrder(in.peer); }
void write(envelope to, const layer_timings& in) { to.setLayerTimings(list_of(in.layer_seconds)); }
void write(envelope to, const stages_loaded& in) { to.setStagesLoaded(in.generation); }

void write(envelope to, const input_end& in) {
  auto out = to.initInputEnd();
  out.setItems(in.items);
  out.setError(in.error);
}

void write(envelope to, const station_assignment& in) {
  auto out = to.initStationAssignment();
  out.setName(in.name);
  out.setIndex(in.index);
  out.setRun(in.run);
  out.setThreads(in.threads);
  out.setSlowdown(in.slowdown);
  out.setListens(in.listens);
  out.setListenHost(in.listen_host);
  write_all(out.initLimits(in.limits.size()), in.limits, write_limits);
  write_input(out.initInput(), in.input);
  write_all(out.initModelInputs(in.model_inputs.size()), in.model_inputs, write_spec);
}

void write(envelope to, const dial_order& in) {
  write_all(to.initDialOrder(in.peers.size()), in.peers, write_address);
}

void write(envelope to, const peer_greeting& in) {
  auto out = to.initPeerGreeting();
  out.setRun(in.run);
  out.setIndex(in.index);
}

void write(envelope to, const gauge_part& in) {
  auto out = to.initGaugePart();
  out.setLast(in.last);
  out.setBytes(data_of(in.bytes));
}

void write(envelope to, const gauge_reading& in) {
  auto out = to.initGaugeReading();
  out.setBytes(in.bytes);
  out.setTime(in.time.count());
}

void write(envelope to, const link_figure& in) {
  auto out = to.initLinkFigure();
  out.setPeer(in.peer);
  out.setRate(in.bytes_per_second);
  out.setRoundTrip(in.round_trip.count());
}

void write(envelope to, const probe_order& in) {
  auto out = to.initProbeOrder();
  write_file(out.initProbe(), in.probe);
  out.setMemory(in.memory);
}

void write(envelope to, const file_request& in) {
  auto out = to.initFileRequest();
  out.setSha256(in.sha256);
  out.setOffset(in.offset);
}

void write(envelope to, const file_part& in) {
  auto out = to.initFilePart();
  out.setSha256(in.sha256);
  out.setOffset(in.offset);
  out.setBytes(data_of(in.bytes));
}

void write(envelope to, const station_order& in) {
  auto out = to.initStationOrder();
  out.setGeneration(in.generation);
  write_all(out.initStages(in.stages.size()), in.stages, write_stage);
  out.setDirect(list_of(in.direct));
  auto lanes = out.initLanes(in.lanes.size());
  for (unsigned at = 0; at < lanes.size(); ++at) {
    write_all(lanes.init(at, in.lanes[at].size()), in.lanes[at], write_route);
  }
}

void write(envelope to, const admission& in) {
  auto out = to.initAdmission();
  out.setGeneration(in.generation);
  out.setItem(in.item);
  out.setLane(in.lane);
  out.setOldest(in.oldest);
}

void write(envelope to, const item_notice& in) {
  auto out = to.initItemNotice();
  out.setItem(in.item);
  out.setNumber(in.facts.number);
  out.setRows(in.facts.rows);
  out.setBatch(in.facts.batch);
  out.setName(in.facts.name);
  out.setHasTime(in.facts.time.has_value());
  out.setTime(in.facts.time.value_or(seconds()).count());
  out.setError(in.facts.error);
}

void write(envelope to, const tensor_part& in) {
  auto out = to.initTensorPart();
  out.setTo(in.to);
  out.setGeneration(in.label.generation);
  out.setItem(in.label.item);
  out.setOldest(in.label.oldest);
  out.setTensor(in.label.tensor);
  out.setType(number(in.type));
  out.setShape(list_of(in.shape));
  out.setOffset(in.offset);
  out.setBytes(data_of(in.bytes));
  out.setQueued(in.queued.time_since_epoch().count());
}

void write(envelope to, const item_failure& in) {
  auto out = to.initItemFailure();
  out.setGeneration(in.generation);
  out.setItem(in.item);
  out.setReason(in.reason);
}

void write(envelope to, const pace_report& in) {
  auto out = to.initPaceReport();
  out.setGeneration(in.generation);
  out.setBusy(in.busy.count());
  out.setPeakMemory(in.peak_memory);
}

}  // namespace

void write_pipeline(envelope to, const pipeline_message& content) {
  std::visit([&](const auto& in) { write(to, in); }, content);
}

std::optional<std::size_t> bulk_words(const pipeline_message& content) {
  const auto words = [](const shared_bytes& in) { return in.view.size() / sizeof(capnp::word); };
  if (const auto* part = std::get_if<tensor_part>(&content)) {
    return words(part->bytes) + part->shape.size();
  }
  if (const auto* part = std::get_if<file_part>(&content)) return words(part->bytes);
  if (const auto* part = std::get_if<gauge_part>(&content)) return words(part->bytes);
  return std::nullopt;
}

}  // namespace covey
