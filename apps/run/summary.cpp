#include "apps/run/summary.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <array>
#include <cmath>

#include "apps/run/run_folder.hpp"
#include "apps/terminal.hpp"
#include "core/maths/sha256.hpp"

namespace covey {
namespace {

using json = nlohmann::ordered_json;

json milliseconds_if_known(seconds time) {
  return time > seconds::zero() ? json(milliseconds(time)) : json();
}

double ratio(const tally& bytes) {
  return bytes.packed > 0 ? static_cast<double>(bytes.plain) / static_cast<double>(bytes.packed)
                          : 1;
}

/// For each kind of layer that the model has.
json compression_of(const payload& traffic) {
  auto kinds = json::object();
  for (std::size_t kind = 0; kind < layer_kinds; ++kind) {
    if (traffic.up[kind].plain == 0) continue;
    kinds[layer_kind_names[kind]] = {{"up", ratio(traffic.up[kind])},
                                     {"down", ratio(traffic.down[kind])}};
  }
  return kinds;
}

void say_compression(const payload& traffic) {
  for (std::size_t kind = 0; kind < layer_kinds; ++kind) {
    if (traffic.up[kind].plain == 0) continue;
    say(fmt::format(
        "Compressed {} layers {:.1f} times on the way up and {:.1f} times on the way down.",
        layer_kind_names[kind], ratio(traffic.up[kind]), ratio(traffic.down[kind])));
  }
}

std::string headline(const training_job& job, run_end end) {
  if (end == run_end::target) return "Reached";
  if (end == run_end::interrupt) return "Interrupted at";
  if (end == run_end::failure) return "The last sound model has";
  return job.stop.accuracy || job.stop.loss ? "Ended short of the target, at" : "Ended at";
}

}  // namespace

json fields_of(const membership_change& change, const std::string& reason) {
  json fields{{"node", change.node}, {"step", change.step}, {"seconds", change.elapsed.count()}};
  if (!reason.empty()) fields["reason"] = reason;
  return fields;
}

json bytes_of(const milestone& model, std::uint64_t wire_bytes) {
  return {{"up", total(model.traffic.up)},
          {"down", total(model.traffic.down)},
          {"monitor", model.monitor_bytes},
          {"wire", wire_bytes}};
}

json summarise(const training_job& job, const run_outcome& outcome, const milestone& model,
               const comings_and_goings& changes) {
  auto left = json::array();
  auto joined = json::array();
  for (const auto& [change, reason] : changes.left) left.push_back(fields_of(change, reason));
  for (const auto& change : changes.joined) joined.push_back(fields_of(change));
  constexpr std::array ends{"target", "steps", "time", "interrupt", "failure"};
  const bool fda = job.settings.strategy == strategy_kind::fda;
  return {{"format", run_format},
          {"accuracy", model.accuracy},
          {"loss", model.loss},
          {"reached", outcome.end == run_end::target},
          {"ended", ends.at(static_cast<std::size_t>(outcome.end))},
          {"error", outcome.cause ? json(outcome.cause->reason) : json()},
          {"steps", model.step},
          {"syncs", model.syncs},
          {"theta", fda ? json(model.theta) : json()},
          {"lag", model.lag},
          {"workers", job.cluster.count(node_role::worker)},
          {"left", left},
          {"joined", joined},
          {"parameters", job.model.layout.size()},
          {"bytes", bytes_of(model, outcome.wire_bytes)},
          {"compression", compression_of(model.traffic)},
          {"residue_norm", model.residue_norm},
          {"seconds", model.elapsed.count()},
          {"step_ms", milliseconds_if_known(outcome.pace.step)},
          {"predicted_step_ms", milliseconds_if_known(outcome.pace.predicted_step)},
          {"planning_seconds", outcome.pace.planning_time.count()},
          {"emulated", job.cluster.emulated()},
          {"model_sha256", sha256_hex(std::as_bytes(std::span(*model.model)))}};
}

void say_summary(const training_job& job, const run_outcome& outcome, const milestone& model) {
  say(fmt::format("{} accuracy {:.4f} after {} and {}, in {}{}.", headline(job, outcome.end),
                  model.accuracy, format_count(model.step, "step"),
                  format_count(model.syncs, "synchronisation"), format_time(model.elapsed),
                  job.cluster.emulated() ? " (emulated)" : ""));
  if (job.settings.compression.kind != compressor_kind::none ||
      job.settings.download != compressor_kind::none) {
    say_compression(model.traffic);
  }
  const auto sent = static_cast<double>(total(model.traffic.up) + total(model.traffic.down) +
                                        model.monitor_bytes);
  const auto every_step = 2.0 * sizeof(float) * static_cast<double>(job.model.layout.size()) *
                          job.cluster.count(node_role::worker) * static_cast<double>(model.step);
  auto line = fmt::format("Sent {} ({} on the wire).", format_bytes(sent),
                          format_bytes(static_cast<double>(outcome.wire_bytes)));
  if (sent > 0 && every_step >= 1.5 * sent) {
    line += fmt::format(" Synchronising every step would have sent {}, {} times as much.",
                        format_bytes(every_step), format_count(std::lround(every_step / sent)));
  }
  say(line);
}

}  // namespace covey
