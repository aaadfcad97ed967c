#pragma once

#include "messages/cluster_codec.hpp"
#include "messages/pipeline.hpp"

// The structs of pipeline.capnp.

namespace covey::schema {

/// The hash becomes the name of a file.
void check_hash(auto wire, const std::string& hash) {
  check(wire, hash.size() == 64 && hash.find_first_not_of("0123456789abcdef") == std::string::npos,
        "a file's hash is malformed: it has {} characters, and needs 64 hexadecimal digits",
        hash.size());
}

void describe(auto wire, is<input_settings> auto& m) {
  FIELD(Sources, m.sources);
  FIELD(Repeat, m.repeat);
  FIELD(DropStale, m.drop_stale);
  describe(wire, m.preparation);
  NULLABLE(Columns, m.columns);
  NULLABLE(Vocabulary, m.vocabulary);
  FIELD(Length, m.length);
  NULLABLE(Table, m.table);
  NULLABLE(Ignore, m.ignore);
  FIELD(Skip, m.skip);
}

void describe(auto wire, is<tensor_spec> auto& m) {
  FIELD(Name, m.name);
  FIELD(Type, m.type);
  check(wire, m.type != element_type::bfloat16, "a pipeline cannot carry bfloat16");
  FIELD(Shape, m.shape);
  FIELD(Kind, m.kind);
  FIELD(AnyRank, m.any_rank);
}

void describe(auto wire, is<station_assignment> auto& m) {
  FIELD(Name, m.name);
  FIELD(Index, m.index);
  FIELD(Run, m.run);
  FIELD(Threads, m.threads);
  FIELD(Slowdown, m.slowdown);
  FIELD(Listens, m.listens);
  FIELD(ListenHost, m.listen_host);
  FIELD(Limits, m.limits);
  FIELD(Input, m.input);
  FIELD(ModelInputs, m.model_inputs);
  check(wire, m.index != hub && m.index < m.limits.size(),
        "a station's number is out of range: {} among {} nodes", m.index, m.limits.size());
}

void describe(auto wire, is<peer_address> auto& m) {
  FIELD(Index, m.index);
  FIELD(Host, m.host);
  FIELD(Port, m.port);
}

void describe(auto wire, is<peer_greeting> auto& m) {
  FIELD(Run, m.run);
  FIELD(Index, m.index);
}

void describe(auto wire, is<gauge_part> auto& m) {
  FIELD(Last, m.last);
  FIELD(Bytes, m.bytes.view);
}

void describe(auto wire, is<gauge_reading> auto& m) {
  FIELD(Bytes, m.bytes);
  FIELD(Time, m.time);
}

void describe(auto wire, is<link_figure> auto& m) {
  FIELD(Peer, m.peer);
  FIELD(Rate, m.bytes_per_second);
  FIELD(RoundTrip, m.round_trip);
}

void describe(auto wire, is<file_id> auto& m) {
  FIELD(Sha256, m.sha256);
  FIELD(Size, m.size);
  check_hash(wire, m.sha256);
}

void describe(auto wire, is<probe_order> auto& m) {
  FIELD(Probe, m.probe);
  FIELD(Memory, m.memory);
  FIELD(IsDecoder, m.is_decoder);
}

void describe(auto wire, is<decoder_timings> auto& m) {
  FIELD(LayerSeconds, m.layer_seconds);
  FIELD(RowShares, m.row_shares);
  FIELD(PromptShares, m.prompt_shares);
  FIELD(FreeMemory, m.free_memory);
}

void describe(auto wire, is<file_request> auto& m) {
  FIELD(Sha256, m.sha256);
  FIELD(Offset, m.offset);
  check_hash(wire, m.sha256);
}

void describe(auto wire, is<file_part> auto& m) {
  FIELD(Sha256, m.sha256);
  FIELD(Offset, m.offset);
  FIELD(Bytes, m.bytes.view);
  check_hash(wire, m.sha256);
}

void describe(auto wire, is<route> auto& m) {
  FIELD(Tensor, m.tensor);
  FIELD(Nodes, m.nodes);
}

void describe(auto wire, is<stage_task> auto& m) {
  FIELD(Package, m.package);
  FIELD(Inputs, m.inputs);
  FIELD(Outputs, m.outputs);
  FIELD(FirstLayer, m.first_layer);
  FIELD(LastLayer, m.last_layer);
}

void describe(auto wire, is<station_order> auto& m) {
  FIELD(Generation, m.generation);
  FIELD(Stages, m.stages);
  FIELD(Direct, m.direct);
  FIELD(Lanes, m.lanes);
  FIELD(Slots, m.cache.slots);
  FIELD(Context, m.cache.context);
  FIELD(InPlace, m.cache.in_place);
  FIELD(Bundles, m.bundles);
}

void describe(auto wire, is<admission> auto& m) {
  FIELD(Generation, m.generation);
  FIELD(Item, m.item);
  FIELD(Lane, m.lane);
  FIELD(Oldest, m.oldest);
  FIELD(More, m.more);
}

void describe(auto wire, is<item_notice> auto& m) {
  FIELD(Item, m.item);
  FIELD(Number, m.facts.number);
  FIELD(Rows, m.facts.rows);
  FIELD(Batch, m.facts.batch);
  FIELD(Name, m.facts.name);
  FLAGGED(Time, m.facts.time);
  FIELD(Error, m.facts.error);
  FIELD(Copies, m.facts.copies);
  NULLABLE(Warning, m.facts.warning);
  check(wire, m.facts.rows > 0 && m.facts.rows <= m.facts.batch, "an item has {} rows of {}",
        m.facts.rows, m.facts.batch);
}

void describe(auto wire, is<input_end> auto& m) {
  FIELD(Items, m.items);
  FIELD(Error, m.error);
}

void describe(auto wire, is<tensor_part> auto& m) {
  FIELD(To, m.to);
  FIELD(Generation, m.label.generation);
  FIELD(Item, m.label.item);
  FIELD(Oldest, m.label.oldest);
  FIELD(Tensor, m.label.tensor);
  FIELD(Type, m.type);
  check(wire, m.type != element_type::bfloat16, "a pipeline cannot carry bfloat16");
  FIELD(Shape, m.shape);
  FIELD(Offset, m.offset);
  FIELD(Bytes, m.bytes.view);
  FIELD(Queued, m.queued);
}

void describe(auto wire, is<item_failure> auto& m) {
  FIELD(Generation, m.generation);
  FIELD(Item, m.item);
  FIELD(Reason, m.reason);
}

void describe(auto wire, is<pace_report> auto& m) {
  FIELD(Generation, m.generation);
  FIELD(Busy, m.busy);
  FIELD(PeakMemory, m.peak_memory);
  FIELD(MoreRows, m.more_rows);
}

void describe(auto wire, is<link_usage> auto& m) {
  FIELD(Peer, m.peer);
  FIELD(Rate, m.bytes_per_second);
  FIELD(Busy, m.busy);
}

void describe(auto wire, is<pipeline_message> auto& m) {
  ALTERNATIVE(StationAssignment, station_assignment);
  ALTERNATIVE(StationReady, station_ready, .port);
  ALTERNATIVE(DialOrder, dial_order, .peers);
  ALTERNATIVE(PeerGreeting, peer_greeting);
  ALTERNATIVE(PeersReached, peers_reached, .peers);
  ALTERNATIVE(PeerLost, peer_lost, .peer);
  ALTERNATIVE(GaugeOrder, gauge_order, .peer);
  ALTERNATIVE(GaugePart, gauge_part);
  ALTERNATIVE(GaugeReading, gauge_reading);
  ALTERNATIVE(LinkFigure, link_figure);
  ALTERNATIVE(ProbeOrder, probe_order);
  ALTERNATIVE(LayerTimings, layer_timings, .layer_seconds);
  ALTERNATIVE(FileRequest, file_request);
  ALTERNATIVE(FilePart, file_part);
  ALTERNATIVE(StationOrder, station_order);
  ALTERNATIVE(StagesLoaded, stages_loaded, .generation);
  ALTERNATIVE(Admission, admission);
  ALTERNATIVE(ItemNotice, item_notice);
  ALTERNATIVE(InputEnd, input_end);
  ALTERNATIVE(TensorPart, tensor_part);
  ALTERNATIVE(ItemFailure, item_failure);
  ALTERNATIVE(PaceReport, pace_report);
  ALTERNATIVE(LinkUsage, link_usage);
  ALTERNATIVE(DecoderTimings, decoder_timings);
  throw unknown_type(static_cast<unsigned>(wire.which()));
}

}  // namespace covey::schema
