#include "apps/run/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "apps/run/privacy_record.hpp"
#include "apps/run/run_folder.hpp"
#include "apps/run/scores.hpp"
#include "apps/terminal.hpp"
#include "core/maths/sha256.hpp"

namespace covey {
namespace {

json milliseconds_if_known(seconds time) {
  return time > seconds::zero() ? json(milliseconds(time)) : json();
}

double ratio(const packed_bytes& bytes) {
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

json class_scores(const run_outcome& outcome, const committed_model& model) {
  return outcome.model.task == task_kind::classification
             ? covey::class_scores(model, outcome.terms.options.classes)
             : json::array();
}

json best_of(const training_job& job, const run_outcome& outcome) {
  if (!outcome.best) return nullptr;
  const auto by = job.stop.best_by.value_or(metric::loss);
  return {{"step", outcome.best->step},
          {"metric", name_of(by)},
          {"value", by == metric::loss ? outcome.best->loss : outcome.best->figures[by]}};
}

/// Prints the ten worst scores, worst first.
void say_weakest(const char* key, json scores) {
  constexpr std::size_t most = 10;
  if (scores.empty()) return;
  const bool by_loss = scores.front().at("accuracy").is_null();
  const auto figure = [&](const json& each) {
    return each.at(by_loss ? "loss" : "accuracy").get<double>();
  };
  std::ranges::stable_sort(scores.get_ref<json::array_t&>(), {}, [&](const json& each) {
    return by_loss ? -figure(each) : figure(each);
  });
  std::vector<std::string> entries;
  for (const auto& each : scores) {
    if (entries.size() == most) break;
    entries.push_back(fmt::format("{} {:.3f}", each.at(key).get<std::string>(), figure(each)));
  }
  say(fmt::format("{} by {}: {}{}.", by_loss ? "Loss" : "Accuracy", key, fmt::join(entries, ", "),
                  scores.size() > most ? ", and better ones" : ""));
}

void say_scores(const training_job& job, const run_outcome& outcome, const committed_model& model) {
  const auto by = name_of(job.stop.best_by.value_or(metric::loss));
  if (outcome.best && outcome.best->step != model.step) {
    const auto& best = *outcome.best;
    say(best.model == model.model
            ? fmt::format("That is the model of step {}, which had the best {}.",
                          format_count(best.step), by)
            : fmt::format("best.onnx is the model of step {}, which had the best {}, with {}.",
                          format_count(best.step), by,
                          score_text(outcome.model.task, best.accuracy, best.loss)));
  }
  if (!model.by_node.empty()) {
    say_weakest("node", node_scores(outcome.model.task, model));
    say_weakest("class", class_scores(outcome, model));
  }
  for (const auto& line : score_lines(outcome.model.task, model, outcome.terms.options.classes))
    say(line);
}

/// Advice is given only about a cause that takes this much of the run.
constexpr double share_worth_advice = 0.25;
/// A shorter run is mostly warm-up.
constexpr seconds shortest_run_for_advice{2};

using named_delay = std::pair<std::string, delay>;

/// The time spent waiting for each worker, longest first.
std::vector<named_delay> delays_of(const run_outcome& outcome) {
  std::vector<named_delay> all;
  all.reserve(outcome.time.for_workers.size());
  for (const auto& [rank, waited] : outcome.time.for_workers) {
    all.emplace_back(outcome.worker_names.at(rank), waited);
  }
  std::ranges::stable_sort(all, std::greater(), [](auto& one) { return one.second.total(); });
  return all;
}

std::string less_traffic(const training_job& job) {
  const auto& settings = job.settings;
  if (settings.is_auto() || settings.privacy.protects()) return "";
  if (settings.strategy == strategy_kind::sync) {
    return settings.schedule == schedule_kind::sequential
               ? R"(strategy.schedule = "dynacomm" would hide them behind compute)"
               : R"(strategy.name = "auto" would send far less, and behind compute)";
  }
  if (settings.strategy != strategy_kind::fda) return "a longer strategy.period would send less";
  if (!job.rounds.tunes_theta) return R"(strategy.theta = "auto" would fit Θ to these links)";
  const bool plain = settings.compression.kind == compressor_kind::none;
  return plain ? R"(strategy.compress = "ternary" would send less)" : "";
}

std::vector<std::string> advice(const training_job& job, const run_outcome& outcome) {
  const auto& time = outcome.time;
  const auto matters = [&](seconds part) { return part > share_worth_advice * time.total(); };
  std::vector<std::string> lines;
  if (const auto hint = less_traffic(job); matters(time.transfer) && !hint.empty()) {
    lines.push_back(fmt::format("Hint: transfers hold the run back; {}.", hint));
  }
  if (matters(time.for_scores)) {
    lines.emplace_back("Hint: rounds wait for their scores; raise stop.evaluate_every.");
  }
  auto unexplained = time.waiting - time.for_scores;
  for (const auto& [name, waited] : delays_of(outcome)) {
    unexplained -= waited.total();
    if (!matters(waited.total())) continue;
    lines.push_back(
        waited.device > waited.link
            ? fmt::format(
                  R"(Hint: "{}" computes slowest; raise its node.threads, or leave it out.)", name)
            : fmt::format(
                  R"(Hint: "{}" has the slowest link; strategy.compress would send it less.)",
                  name));
  }
  if (job.settings.strategy == strategy_kind::fda && job.rounds.lag && matters(unexplained) &&
      outcome.links.round_trip > seconds::zero()) {
    lines.emplace_back(R"(Hint: steps wait for verdicts; strategy.lag = "auto" would hide that.)");
  }
  return lines;
}

json time_json(const run_outcome& outcome) {
  auto workers = json::array();
  for (const auto& [name, waited] : delays_of(outcome)) {
    workers.push_back(
        {{"node", name}, {"device", waited.device.count()}, {"link", waited.link.count()}});
  }
  return {{"compute", outcome.time.compute.count()},
          {"transfer", outcome.time.transfer.count()},
          {"waiting", outcome.time.waiting.count()},
          {"waiting_for_scores", outcome.time.for_scores.count()},
          {"waiting_for", workers}};
}

/// Where the time went, and then any setting that would clearly help.
std::vector<std::string> time_lines(const training_job& job, const run_outcome& outcome) {
  const auto& time = outcome.time;
  if (time.total() <= seconds::zero()) return {};
  const auto percent = [&](seconds part) { return 100 * (part / time.total()); };
  const auto delays = delays_of(outcome);
  seconds for_workers{};
  for (const auto& one : delays) for_workers += one.second.total();

  const auto most = time.waiting / 2;
  std::string whom = job.settings.is_auto() ? " for each other" : " for the coordinator's answers";
  if (time.for_scores > most) {
    whom = " for scores";
  } else if (!delays.empty() && delays.front().second.total() > most) {
    whom = fmt::format(" for \"{}\"", delays.front().first);
  } else if (for_workers + time.for_scores > most) {
    whom = " for each other";
  }
  std::vector lines{fmt::format(
      "Workers spent {:.0f}% of the time computing, {:.0f}% on transfers and {:.0f}% waiting{}.",
      percent(time.compute), percent(time.transfer), percent(time.waiting),
      percent(time.waiting) >= 5 ? ", mostly" + whom : "")};
  if (time.total() < shortest_run_for_advice) return lines;
  for (auto& line : advice(job, outcome)) lines.push_back(std::move(line));
  return lines;
}

/// Of the workers that were there at the end.
json steps_by_node(const run_outcome& outcome) {
  auto all = json::object();
  for (std::size_t rank = 0; rank < outcome.worker_steps.size(); ++rank) {
    if (const auto steps = outcome.worker_steps[rank]; steps > 0)
      all[outcome.worker_names.at(rank)] = steps;
  }
  return all;
}

std::string hash_of(const committed_model& model) {
  sha256_stream hash;
  hash.add(std::as_bytes(std::span(*model.model)));
  hash.add(std::as_bytes(std::span(model.statistics)));
  return hash.hex();
}

std::string headline(const training_job& job, run_end end) {
  if (end == run_end::target) return "Reached";
  if (end == run_end::interrupt) return "Interrupted at";
  if (end == run_end::patience) return "Stopped improving, at";
  if (end == run_end::privacy) return "Spent the privacy budget, at";
  if (end == run_end::failure) return "The last sound model has";
  return job.stop.accuracy || job.stop.loss ? "Ended short of the target, at" : "Ended at";
}

}  // namespace

json fields_of(const membership_change& change) {
  json fields{{"node", change.node}, {"step", change.step}, {"seconds", change.elapsed.count()}};
  if (!change.reason.empty()) fields["reason"] = change.reason;
  return fields;
}

std::string label_of(const graph& model) {
  constexpr std::array nouns{"classes", "outputs", "tokens"};
  return fmt::format(
      "{} ({} parameters, {} {})", model.name, format_count(model.layout.size()), model.classes,
      model.classes == 1 ? "output" : nouns.at(static_cast<std::size_t>(model.task)));
}

std::string label_of(const model_manifest& model) {
  return fmt::format("a script's model ({})",
                     format_count(model.size(tensor_role::trained), "trained parameter"));
}

std::string score_text(task_kind task, double accuracy, double loss) {
  return task == task_kind::classification ? fmt::format("accuracy {:.4f}", accuracy)
                                           : fmt::format("loss {:.4g}", loss);
}

json accuracy_field(task_kind task, double accuracy) {
  return task == task_kind::regression || std::isnan(accuracy) ? json() : json(accuracy);
}

json node_scores(task_kind task, const committed_model& model, bool with_steps) {
  auto all = json::array();
  for (const auto& [node, samples, accuracy, loss, steps, figures] : model.by_node) {
    all.push_back({{"node", node},
                   {"samples", samples},
                   {"accuracy", accuracy_field(task, accuracy)},
                   {"loss", loss}});
    if (with_steps) all.back()["steps"] = steps;
    if (figures.empty()) continue;
    all.back().update(metric_fields(task, figures));
    all.back()["baseline"] = score_fields(task, figures, {}).at("baseline");
    if (task == task_kind::classification) all.back()["confusion"] = confusion_rows(figures);
  }
  return all;
}

json bytes_of(const committed_model& model, std::uint64_t wire_bytes) {
  return {{"up", total(model.traffic.up)},
          {"down", total(model.traffic.down) + model.file_bytes},
          {"monitor", model.monitor_bytes},
          {"wire", wire_bytes}};
}

double bytes_per_synchronous_step(const training_job& job, std::size_t parameters) {
  return 2.0 * sizeof(float) * static_cast<double>(parameters) *
         job.cluster.count(node_role::worker);
}

json summarise(const training_job& job, const run_outcome& outcome, const committed_model& model,
               const membership_changes& changes) {
  auto left = json::array();
  auto joined = json::array();
  for (const auto& change : changes.left) left.push_back(fields_of(change));
  for (const auto& change : changes.joined) joined.push_back(fields_of(change));
  constexpr std::array ends{"target",  "steps",    "time",   "interrupt",
                            "failure", "patience", "privacy"};
  const bool fda = monitors_variance(job.settings.strategy);
  json summary{{"format", run_format},
               {"task", job.script ? json() : json(name_of(outcome.model.task))},
               {"accuracy", accuracy_field(outcome.model.task, model.accuracy)},
               {"loss", model.loss},
               {"by_node", node_scores(outcome.model.task, model, job.script)},
               {"by_class", class_scores(outcome, model)},
               {"reached", outcome.end == run_end::target},
               {"ended", ends.at(static_cast<std::size_t>(outcome.end))},
               {"error", outcome.cause ? json(outcome.cause->reason) : json()},
               {"steps", model.step},
               {"steps_by_node", steps_by_node(outcome)},
               {"syncs", model.syncs},
               {"theta", fda ? json(model.theta) : json()},
               {"lag", model.lag},
               {"workers", job.cluster.count(node_role::worker)},
               {"left", left},
               {"joined", joined},
               {"outliers", outcome.left_out},
               {"privacy", privacy_fields(job.settings.privacy, outcome.privacy)},
               {"parameters", outcome.manifest.size(tensor_role::trained)},
               {"bytes", bytes_of(model, outcome.links.wire_bytes)},
               {"compression", compression_of(model.traffic)},
               {"residue_norm", model.residue_norm},
               {"seconds", model.elapsed.count()},
               {"time", time_json(outcome)},
               {"step_ms", milliseconds_if_known(outcome.pace.step)},
               {"predicted_step_ms", milliseconds_if_known(outcome.pace.predicted_step)},
               {"planning_seconds", outcome.pace.planning_time.count()},
               {"emulated", job.cluster.emulated()},
               {"model_sha256", hash_of(model)},
               {"best", best_of(job, outcome)}};
  if (!job.script)
    summary.update(score_fields(outcome.model.task, model.figures, outcome.terms.options.classes));
  return summary;
}

void say_summary(const training_job& job, const run_outcome& outcome,
                 const committed_model& model) {
  // A script's score is what it has logged, if anything.
  const auto task =
      job.script && std::isnan(model.accuracy) ? task_kind::regression : outcome.model.task;
  const bool scored = !job.script || !std::isnan(model.accuracy) || !std::isnan(model.loss);
  const auto ending =
      scored ? headline(job, outcome.end) + ' ' + score_text(task, model.accuracy, model.loss)
      : outcome.end == run_end::interrupt ? "Interrupted"
      : outcome.end == run_end::privacy   ? "Spent the privacy budget"
                                          : "Ended";
  say(fmt::format("{} after {} and {}, in {}{}.", ending, format_count(model.step, "step"),
                  format_count(model.syncs, "synchronisation"), format_time(model.elapsed),
                  job.cluster.emulated() ? " (emulated)" : ""));
  if (!job.script) say_scores(job, outcome, model);
  if (const auto line = privacy_line(job.settings.privacy, outcome.privacy); !line.empty())
    say(line);
  const auto packed = [](const packed_bytes& bytes) { return bytes.packed < bytes.plain; };
  if (job.settings.compression.kind != compressor_kind::none ||
      job.settings.download != compressor_kind::none ||
      std::ranges::any_of(model.traffic.up, packed)) {
    say_compression(model.traffic);
  }
  const auto sent = static_cast<double>(total(model.traffic.up) + total(model.traffic.down) +
                                        model.monitor_bytes + model.file_bytes);
  const auto every_step =
      bytes_per_synchronous_step(job, outcome.manifest.size(tensor_role::trained)) *
      static_cast<double>(model.step);
  auto line = fmt::format("Sent {} ({} on the wire).", format_bytes(sent),
                          format_bytes(outcome.links.wire_bytes));
  if (sent > 0 && every_step >= 1.5 * sent) {
    line += fmt::format(" Synchronising every step would have sent {}, {} times as much.",
                        format_bytes(every_step), format_count(std::lround(every_step / sent)));
  }
  say(line);
  for (const auto& each : time_lines(job, outcome)) say(each);
}

}  // namespace covey
