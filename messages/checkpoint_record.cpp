#include "messages/checkpoint_record.hpp"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <kj/io.h>

#include "checkpoint.capnp.h"
#include "messages/data_codec.hpp"

namespace covey {
namespace schema {

void describe(auto wire, is<state_piece> auto& m) {
  FIELD(Part, m.part);
  FIELD(Index, m.index);
  auto bytes = std::as_bytes(m.values);
  FIELD(Floats, bytes);
  if constexpr (reader<decltype(wire)>) {
    m.values = {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
    check(wire,
          bytes.size() % sizeof(float) == 0 && !bytes.empty() && m.values.size() <= max_block_size,
          "a piece has {} bytes", bytes.size());
  }
}

void describe(auto wire, is<metrics> auto& m) {
  FIELD(Values, m.values);
  FIELD(Predicted, m.predicted);
  FIELD(Confusion, m.confusion);
  FIELD(Baseline, m.baseline);
}

void describe(auto wire, is<node_score> auto& m) {
  FIELD(Node, m.node);
  FIELD(Samples, m.samples);
  FIELD(Accuracy, m.accuracy);
  FIELD(Loss, m.loss);
  NULLABLE(Figures, m.figures);
}

/// A checkpoint holds these as one list of numbers.
void describe_counts(auto wire, is<payload> auto& m) {
  if constexpr (!reader<decltype(wire)>) wire.initTraffic(4 * layer_kinds);
  auto counts = wire.getTraffic();
  for (std::size_t kind = 0; kind < layer_kinds; ++kind) {
    unsigned at = 4 * to_wire(static_cast<layer_kind>(kind));
    if (at + 4 > counts.size()) continue;
    for (auto* count :
         {&m.up[kind].packed, &m.up[kind].plain, &m.down[kind].packed, &m.down[kind].plain}) {
      if constexpr (reader<decltype(wire)>) {
        *count = counts[at++];
      } else {
        counts.set(at++, *count);
      }
    }
  }
}

void describe(auto wire, is<committed_model> auto& m) {
  FIELD(Syncs, m.syncs);
  FIELD(Step, m.step);
  FIELD(Theta, m.theta);
  FIELD(Lag, m.lag);
  FIELD(ResidueNorm, m.residue_norm);
  FIELD(Elapsed, m.elapsed);
  FIELD(MonitorBytes, m.monitor_bytes);
  FIELD(WireBytes, m.wire_bytes);
  FIELD(Accuracy, m.accuracy);
  FIELD(Loss, m.loss);
  FIELD(ByClass, m.by_class);
  FIELD(ByNode, m.by_node);
  FIELD(Statistics, m.statistics);
  FIELD(FileBytes, m.file_bytes);
  NULLABLE(Figures, m.figures);
  describe_counts(wire, m.traffic);
}

void describe(auto wire, is<saved_worker> auto& m) {
  FIELD(Name, m.name);
  FIELD(Samples, m.samples);
  FLAGGED(Share, m.share);
  FIELD(Present, m.present);
  FIELD(Saved, m.saved);
}

using setting = std::pair<std::string, std::string>;

void describe(auto wire, is<setting> auto& m) {
  FIELD(Key, m.first);
  FIELD(Value, m.second);
}

void describe(auto wire, is<run_checkpoint> auto& m) {
  FIELD(Run, m.run);
  FIELD(Stamp, m.stamp);
  FIELD(Committed, m.committed);
  FIELD(NewMonitor, m.new_monitor);
  FIELD(ScoredStep, m.scored_step);
  FIELD(Terms, m.terms);
  NULLABLE(Reached, m.reached);
  NULLABLE(Best, m.best);
  FIELD(ScoresSinceBest, m.scores_since_best);
  FIELD(PrivacySpending, m.privacy_spending);
  std::vector<setting> identity(m.identity.begin(), m.identity.end());
  FIELD(Identity, identity);
  if constexpr (reader<decltype(wire)>) m.identity = {identity.begin(), identity.end()};
  FIELD(Workers, m.workers);
  NULLABLE(Manifest, m.manifest.tensors);
}

void describe(auto wire, is<worker_checkpoint> auto& m) {
  FIELD(Stamp, m.stamp);
  FIELD(Updates, m.updates);
}

void describe(auto wire, is<checkpoint_record> auto& m) {
  ALTERNATIVE(Version, format_version, .number);
  ALTERNATIVE(Piece, state_piece);
  ALTERNATIVE(Run, run_checkpoint);
  ALTERNATIVE(Worker, worker_checkpoint);
  throw unknown_type(static_cast<unsigned>(wire.which()));
}

}  // namespace schema

std::vector<std::byte> encode_record(const checkpoint_record& record) {
  capnp::MallocMessageBuilder builder(64);
  describe(builder.initRoot<schema::Record>(), record);
  std::vector<std::byte> bytes(capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word));
  kj::ArrayOutputStream stream({reinterpret_cast<kj::byte*>(bytes.data()), bytes.size()});
  capnp::writeMessage(stream, builder);
  return bytes;
}

checkpoint_record decode_record(std::span<const std::byte> bytes) {
  capnp::ReaderOptions options;
  options.traversalLimitInWords = max_record_bytes / sizeof(capnp::word);
  try {
    capnp::FlatArrayMessageReader reader(schema::words_of(bytes), options);
    checkpoint_record record;
    describe(reader.getRoot<schema::Record>(), record);
    return record;
  } catch (const kj::Exception& error) {
    throw protocol_error("a record is damaged: {}", error.getDescription().cStr());
  }
}

}  // namespace covey
