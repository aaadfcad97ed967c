#include <algorithm>

#include "messages/pipeline_codec.hpp"

namespace covey {
namespace {

shared_bytes read_bytes(capnp::Data::Reader in, const owner_ptr* owner) {
  if (owner == nullptr) throw protocol_error("bulk came on the control lane");
  return {std::as_bytes(std::span(in.begin(), in.size())), *owner};
}

element_type read_type(std::uint8_t number) {
  const auto type = static_cast<element_type>(number);
  if (size_of(type) == 0) throw protocol_error("a tensor is of type {}, which is unknown", number);
  return type;
}

/// The hash becomes the name of a file.
std::string read_hash(std::string hash) {
  if (hash.size() != 64 || hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw protocol_error("a file's hash is malformed");
  }
  return hash;
}

file_id read_file(schema::FileId::Reader in) { return {read_hash(in.getSha256()), in.getSize()}; }

std::vector<route> read_routes(capnp::List<schema::Route>::Reader in) {
  return read_all(in, [](auto way) {
    return route{way.getTensor(), read_numbers(way.getNodes())};
  });
}

input_settings read(schema::InputSettings::Reader in) {
  return {.sources = read_all(in.getSources(), [](auto text) { return std::string(text); }),
          .preparation = {.height = in.getHeight(),
                          .width = in.getWidth(),
                          .letterbox = in.getLetterbox(),
                          .channels = enumerator(in.getChannelOrder(), channel_order::grey),
                          .mean = read_numbers(in.getMean()),
                          .deviation = read_numbers(in.getDeviation())},
          .repeat = in.getRepeat(),
          .drop_stale = in.getDropStale()};
}

station_assignment read(schema::StationAssignment::Reader in) {
  if (in.getIndex() == hub || in.getIndex() >= in.getLimits().size()) {
    throw protocol_error("a station's number is out of range");
  }
  return {.name = in.getName(),
          .index = in.getIndex(),
          .run = in.getRun(),
          .threads = in.getThreads(),
          .slowdown = in.getSlowdown(),
          .listens = in.getListens(),
          .listen_host = in.getListenHost(),
          .limits = read_all(in.getLimits(), read_limits),
          .input = read(in.getInput()),
          .model_inputs = read_all(in.getModelInputs(), [](auto spec) {
            return tensor_spec{spec.getName(), read_type(spec.getType()),
                               read_numbers(spec.getShape())};
          })};
}

dial_order read(capnp::List<schema::PeerAddress>::Reader in) {
  return {read_all(in, [](auto to) {
    return peer_address{to.getIndex(), to.getHost(), to.getPort()};
  })};
}

peer_greeting read(schema::PeerGreeting::Reader in) { return {in.getRun(), in.getIndex()}; }

gauge_reading read(schema::GaugeReading::Reader in) {
  return {in.getBytes(), seconds(in.getTime())};
}

link_figure read(schema::LinkFigure::Reader in) {
  return {in.getPeer(), in.getRate(), seconds(in.getRoundTrip())};
}

probe_order read(schema::ProbeOrder::Reader in) {
  return {read_file(in.getProbe()), in.getMemory()};
}

stage_task read_stage(schema::StationOrder::Stage::Reader in) {
  return {read_file(in.getPackage()), read_numbers(in.getInputs()), read_routes(in.getOutputs()),
          in.getFirstLayer(), in.getLastLayer()};
}

station_order read(schema::StationOrder::Reader in) {
  return {in.getGeneration(), read_all(in.getStages(), read_stage), read_numbers(in.getDirect()),
          read_all(in.getLanes(), read_routes)};
}

admission read(schema::Admission::Reader in) {
  return {in.getGeneration(), in.getItem(), in.getLane(), in.getOldest()};
}

item_notice read(schema::ItemNotice::Reader in) {
  if (in.getRows() == 0 || in.getRows() > in.getBatch())
    throw protocol_error("an item has {} rows of {}", in.getRows(), in.getBatch());
  return {in.getItem(),
          {.number = in.getNumber(),
           .rows = in.getRows(),
           .batch = in.getBatch(),
           .name = in.getName(),
           .time = in.getHasTime() ? std::optional(seconds(in.getTime())) : std::nullopt,
           .error = in.getError()}};
}

input_end read(schema::InputEnd::Reader in) { return {in.getItems(), in.getError()}; }

item_failure read(schema::ItemFailure::Reader in) {
  return {in.getGeneration(), in.getItem(), in.getReason()};
}

pace_report read(schema::PaceReport::Reader in) {
  return {in.getGeneration(), seconds(in.getBusy()), in.getPeakMemory()};
}

gauge_part read(schema::GaugePart::Reader in, const owner_ptr* owner) {
  return {in.getLast(), read_bytes(in.getBytes(), owner)};
}

file_request read(schema::FilePart::Reader in) {
  return {read_hash(in.getSha256()), in.getOffset()};
}

file_part read(schema::FilePart::Reader in, const owner_ptr* owner) {
  return {read_hash(in.getSha256()), in.getOffset(), read_bytes(in.getBytes(), owner)};
}

tensor_part read(schema::TensorPart::Reader in, const owner_ptr* owner) {
  return {.to = in.getTo(),
          .label = {in.getGeneration(), in.getItem(), in.getOldest(), in.getTensor()},
          .type = read_type(in.getType()),
          .shape = read_numbers(in.getShape()),
          .offset = in.getOffset(),
          .bytes = read_bytes(in.getBytes(), owner),
          .queued = instant(seconds(in.getQueued()))};
}

}  // namespace

pipeline_message read_pipeline(schema::PipelineMessage::Reader in, const owner_ptr* owner) {
  using kind = schema::PipelineMessage;
  // clang-format off
  switch (in.which()) {
    case kind::STATION_ASSIGNMENT: return read(in.getStationAssignment());
    case kind::STATION_READY: return station_ready{in.getStationReady()};
    case kind::DIAL_ORDER: return read(in.getDialOrder());
    case kind::PEER_GREETING: return read(in.getPeerGreeting());
    case kind::PEERS_REACHED: return peers_reached{read_numbers(in.getPeersReached())};
    case kind::PEER_LOST: return peer_lost{in.getPeerLost()};
    case kind::GAUGE_ORDER: return gauge_order{in.getGaugeOrder()};
    case kind::GAUGE_PART: return read(in.getGaugePart(), owner);
    case kind::GAUGE_READING: return read(in.getGaugeReading());
    case kind::LINK_FIGURE: return read(in.getLinkFigure());
    case kind::PROBE_ORDER: return read(in.getProbeOrder());
    case kind::LAYER_TIMINGS: return layer_timings{read_numbers(in.getLayerTimings())};
    case kind::FILE_REQUEST: return read(in.getFileRequest());
    case kind::FILE_PART: return read(in.getFilePart(), owner);
    case kind::STATION_ORDER: return read(in.getStationOrder());
    case kind::STAGES_LOADED: return stages_loaded{in.getStagesLoaded()};
    case kind::ADMISSION: return read(in.getAdmission());
    case kind::ITEM_NOTICE: return read(in.getItemNotice());
    case kind::INPUT_END: return read(in.getInputEnd());
    case kind::TENSOR_PART: return read(in.getTensorPart(), owner);
    case kind::ITEM_FAILURE: return read(in.getItemFailure());
    case kind::PACE_REPORT: return read(in.getPaceReport());
  }
  // clang-format on
  throw protocol_error("a message is of a type that this version lacks");
}

}  // namespace covey
