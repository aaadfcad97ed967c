#include "messages/checkpoint_record.hpp"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <kj/io.h>

#include "checkpoint.capnp.h"
#include "messages/data_codec.hpp"
#include "messages/fields.hpp"

namespace covey {
namespace {

void write(stored::Milestone::Builder out, const committed_model& in) {
  out.setSyncs(in.syncs);
  out.setStep(in.step);
  out.setTheta(in.theta);
  out.setLag(in.lag);
  out.setResidueNorm(in.residue_norm);
  out.setElapsed(in.elapsed.count());
  out.setMonitorBytes(in.monitor_bytes);
  out.setWireBytes(in.wire_bytes);
  out.setAccuracy(in.accuracy);
  out.setLoss(in.loss);
  write_scores(out.initByClass(in.by_class.size()), in.by_class);
  auto node = in.by_node.begin();
  for (auto entry : out.initByNode(in.by_node.size())) {
    entry.setNode(node->node);
    entry.setSamples(node->samples);
    entry.setAccuracy(node->accuracy);
    entry.setLoss(node++->loss);
  }
  out.setStatistics(kj::arrayPtr(in.statistics.data(), in.statistics.size()));
  out.setFileBytes(in.file_bytes);
  std::vector<std::uint64_t> counts;
  for (std::size_t kind = 0; kind < layer_kinds; ++kind) {
    for (const auto& bytes : {in.traffic.up[kind], in.traffic.down[kind]}) {
      counts.insert(counts.end(), {bytes.packed, bytes.plain});
    }
  }
  out.setTraffic(kj::arrayPtr(counts.data(), counts.size()));
}

void write(stored::Record::Builder to, format_version in) { to.setVersion(in.number); }

void write(stored::Record::Builder to, const state_piece& in) {
  auto out = to.initPiece();
  out.setPart(number(in.part));
  out.setIndex(in.index);
  out.setFloats({reinterpret_cast<const kj::byte*>(in.values.data()), in.values.size_bytes()});
}

void write(stored::Record::Builder to, const run_checkpoint& in) {
  auto out = to.initRun();
  out.setRun(in.run);
  out.setStamp(in.stamp);
  write(out.initCommitted(), in.committed);
  out.setNewMonitor(in.new_monitor);
  out.setScoredStep(in.scored_step);
  write_terms(out.initTerms(), in.terms);
  if (in.reached) write(out.initReached(), *in.reached);
  auto setting = in.identity.begin();
  for (auto entry : out.initIdentity(in.identity.size())) {
    entry.setKey(setting->first);
    entry.setValue(setting++->second);
  }
  auto worker = in.workers.begin();
  for (auto entry : out.initWorkers(in.workers.size())) {
    const auto& [name, samples, share, present, saved] = *worker++;
    entry.setName(name);
    entry.setSamples(samples);
    entry.setHasShare(share.has_value());
    entry.setShare(share.value_or(0));
    entry.setPresent(present);
    entry.setSaved(saved);
  }
}

void write(stored::Record::Builder to, const worker_checkpoint& in) {
  auto out = to.initWorker();
  out.setStamp(in.stamp);
  out.setUpdates(in.updates);
}

node_score read_node(stored::Milestone::NodeScore::Reader in) {
  return {in.getNode(), in.getSamples(), in.getAccuracy(), in.getLoss()};
}

committed_model read(stored::Milestone::Reader in) {
  committed_model out{.syncs = in.getSyncs(),
                      .step = in.getStep(),
                      .theta = in.getTheta(),
                      .lag = in.getLag(),
                      .residue_norm = in.getResidueNorm(),
                      .elapsed = seconds(in.getElapsed()),
                      .monitor_bytes = in.getMonitorBytes(),
                      .wire_bytes = in.getWireBytes(),
                      .accuracy = in.getAccuracy(),
                      .loss = in.getLoss(),
                      .by_class = read_scores(in.getByClass()),
                      .by_node = read_all(in.getByNode(), read_node),
                      .statistics = read_numbers(in.getStatistics()),
                      .file_bytes = in.getFileBytes()};
  const auto counts = in.getTraffic();
  for (unsigned kind = 0; kind < layer_kinds && kind < counts.size() / 4; ++kind) {
    out.traffic.up[kind] = {counts[4 * kind], counts[4 * kind + 1]};
    out.traffic.down[kind] = {counts[4 * kind + 2], counts[4 * kind + 3]};
  }
  return out;
}

state_piece read(stored::Piece::Reader in) {
  const auto bytes = in.getFloats();
  const auto count = bytes.size() / sizeof(float);
  if (bytes.size() % sizeof(float) != 0 || count == 0 || count > max_block_size) {
    throw protocol_error("a piece has {} bytes", bytes.size());
  }
  return {enumerator(in.getPart(), last_state_part),
          in.getIndex(),
          {reinterpret_cast<const float*>(bytes.begin()), count}};
}

saved_worker read_worker(stored::RunManifest::Worker::Reader in) {
  return {in.getName(), in.getSamples(),
          in.getHasShare() ? std::optional(in.getShare()) : std::nullopt, in.getPresent(),
          in.getSaved()};
}

run_checkpoint read(stored::RunManifest::Reader in) {
  run_checkpoint out{.run = in.getRun(),
                     .stamp = in.getStamp(),
                     .committed = read(in.getCommitted()),
                     .new_monitor = in.getNewMonitor(),
                     .scored_step = in.getScoredStep(),
                     .workers = read_all(in.getWorkers(), read_worker),
                     .terms = read_terms(in.getTerms())};
  if (in.hasReached()) out.reached = read(in.getReached());
  for (const auto entry : in.getIdentity()) out.identity[entry.getKey()] = entry.getValue().cStr();
  return out;
}

checkpoint_record read(stored::Record::Reader in) {
  switch (in.which()) {
    case stored::Record::VERSION:
      return format_version{in.getVersion()};
    case stored::Record::PIECE:
      return read(in.getPiece());
    case stored::Record::RUN:
      return read(in.getRun());
    case stored::Record::WORKER:
      return worker_checkpoint{in.getWorker().getStamp(), in.getWorker().getUpdates()};
  }
  throw protocol_error("a record is of a type that this version lacks");
}

}  // namespace

std::vector<std::byte> encode_record(const checkpoint_record& record) {
  capnp::MallocMessageBuilder builder(64);
  std::visit([&](const auto& in) { write(builder.initRoot<stored::Record>(), in); }, record);
  std::vector<std::byte> bytes(capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word));
  kj::ArrayOutputStream stream({reinterpret_cast<kj::byte*>(bytes.data()), bytes.size()});
  capnp::writeMessage(stream, builder);
  return bytes;
}

checkpoint_record decode_record(std::span<const std::byte> bytes) {
  capnp::ReaderOptions options;
  options.traversalLimitInWords = max_record_bytes / sizeof(capnp::word);
  try {
    capnp::FlatArrayMessageReader reader(
        {reinterpret_cast<const capnp::word*>(bytes.data()), bytes.size() / sizeof(capnp::word)},
        options);
    return read(reader.getRoot<stored::Record>());
  } catch (const kj::Exception& error) {
    throw protocol_error("a record is damaged: {}", error.getDescription().cStr());
  }
}

}  // namespace covey
