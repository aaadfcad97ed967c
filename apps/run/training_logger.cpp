#include "apps/run/training_logger.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "apps/json.hpp"
#include "apps/run/privacy_record.hpp"
#include "apps/run/scores.hpp"
#include "apps/terminal.hpp"

namespace covey {
namespace {

json event_of(const char* kind, const json& fields) {
  json event{{"event", kind}};
  event.update(fields);
  return event;
}

}  // namespace

training_logger::training_logger(const training_job& job, run_folder& folder, run_history& history)
    : job_(job),
      folder_(folder),
      history_(history),
      events_(folder, history),
      privacy_(privacy_fields(job.settings.privacy, job.spent_before)) {
  describe("Waiting for the nodes", 0);
}

void training_logger::describe(const std::string& title, std::size_t parameters) {
  const auto strategy = strategy_names.at(static_cast<std::size_t>(job_.settings.strategy));
  json job{{"kind", "training"},
           {"title", fmt::format("{} · {}", title, strategy)},
           {"strategy", strategy},
           {"emulated", job_.cluster.emulated()}};
  if (task_) job["task"] = name_of(*task_);
  if (job_.script) job["script"] = true;
  if (parameters > 0) job["bytes_per_step"] = bytes_per_synchronous_step(job_, parameters);
  history_.set("job", std::move(job));
}

void training_logger::on(const notice& message) { say(message.text); }

void training_logger::on_model(const agreed_model& model) {
  if (std::exchange(task_, model.network().task)) return;  // A lost shard has been replaced.
  classes_ = model.assignment.terms.options.classes;
  for (const auto& warning : model.start.warnings) warn(warning);
  say(fmt::format("Training {} on {}.", label_of(model.network()),
                  format_count(job_.cluster.count(node_role::worker), "worker")));
  describe(label_of(model.network()), model.network().layout.size());
  last_score_ = task_ == task_kind::classification ? "accuracy -" : "loss -";
}

void training_logger::on_script_model(const model_manifest& model) {
  say(fmt::format("Training {} on {}.", label_of(model),
                  format_count(job_.cluster.count(node_role::worker), "worker")));
  describe(label_of(model), model.size(tensor_role::trained));
}

void training_logger::on_figures(const std::string& worker, const script_log& log,
                                 seconds elapsed) {
  auto figures = json::object();
  for (const auto& [name, value] : log.figures) {
    figures[name] = std::isfinite(value) ? json(value) : json();
    if (worker.empty() && (name == "loss" || name == "accuracy")) {
      last_score_ = fmt::format("{} {:.4g}", name, value);
    }
  }
  events_.log({{"event", "log"},
               {"step", log.step},
               {"seconds", elapsed.count()},
               {"node", worker.empty() ? json() : json(worker)},
               {"figures", std::move(figures)}});
}

void training_logger::on(const run_started& start) {
  changes_ = {};
  scored_step_.reset();
  loss_sum_ = loss_steps_ = 0;
  const bool begun =
      events_.open([&](const json& event) { return keep_earlier(event, start.step); });
  if (!begun) events_.log({{"event", "start"}, {"format", run_format}});
  if (begun || start.resumed) {
    events_.log({{"event", "resume"}, {"step", start.step}, {"seconds", start.elapsed.count()}});
  }
}

/// Whether to keep an event from before a resume. Events after `step` are dropped, since those
/// steps are run again, except for changes of membership, pauses and resumes.
bool training_logger::keep_earlier(const json& event, std::uint64_t step) {
  const auto kind = event.value("event", "");
  if (kind == "log") return event.value("step", std::uint64_t{0}) <= step;  // Its node may be null.
  const membership_change change{event.value("node", ""), event.value("step", std::uint64_t{0}),
                                 seconds(event.value("seconds", 0.0)), event.value("reason", "")};
  if (kind == "joined") changes_.joined.push_back(change);
  if (kind == "left") changes_.left.push_back(change);
  if (kind == "joined" || kind == "left" || kind == "pause" || kind == "resume") return true;
  if (change.step > step) return false;
  if (kind == "evaluation") scored_step_ = change.step;
  return true;
}

void training_logger::on(const node_joined& change) {
  say(fmt::format("\"{}\" joins the training at step {}.", change.node, format_count(change.step)));
  changes_.joined.push_back(change);
  events_.log(event_of("joined", fields_of(change)));
}

void training_logger::on(const node_left& change) {
  say(fmt::format("warning: \"{}\" is dropped at step {}: {}", change.node,
                  format_count(change.step), change.reason));
  changes_.left.push_back(change);
  events_.log(event_of("left", fields_of(change)));
}

void training_logger::on(const run_paused& pause) {
  const auto [step, present, quorum] = pause;
  clear_progress();
  say(fmt::format("Below the quorum, with {} of {}. Waiting for more: covey node --join {}",
                  present, format_count(quorum, "worker"),
                  to_string(job_.cluster.listen) + (job_.cluster.tls ? " --tls DIR" : "") +
                      (job_.script ? " -- python SCRIPT" : "")));
  events_.log({{"event", "pause"}, {"step", step}, {"workers", present}, {"quorum", quorum}});
}

void training_logger::on(const checkpoint_taken& checkpoint) {
  events_.log({{"event", "checkpoint"}, {"step", checkpoint.step}});
}

void training_logger::on_progress(const run_progress& progress) {
  json figures{{"step", progress.round.step},
               {"syncs", progress.syncs},
               {"seconds", progress.elapsed.count()}};
  if (job_.stop.steps || job_.stop.epochs) figures["total_steps"] = progress.total_steps;
  auto line = fmt::format("step {}  {}", format_count(progress.round.step), last_score_);
  std::optional<double> share;
  if (const auto left = time_left(progress)) {
    share = progress.elapsed / (progress.elapsed + *left);
    figures.update({{"share", *share}, {"seconds_left", left->count()}});
    // A target may be met at any time before the last step.
    line += fmt::format("  {}{} left", job_.stop.accuracy || job_.stop.loss ? "≤ " : "",
                        format_time(*left));
  }
  line += fmt::format("  syncs {}  {}", format_count(progress.syncs),
                      format_bytes(progress.wire_bytes));
  if (monitors_variance(job_.settings.strategy)) {
    line += fmt::format("  H {:.2f}/Θ {:.3g}", progress.round.variance, progress.round.theta);
    figures.update({{"variance", progress.round.variance}, {"theta", progress.round.theta}});
  }
  if (!privacy_.is_null()) figures["privacy"] = privacy_;
  if (const auto spent = figures.value("/privacy/epsilon"_json_pointer, json()); spent.is_number())
    line += fmt::format("  ε {:.3g}", spent.get<double>());
  history_.set("progress", std::move(figures));
  show_progress(line, share);
}

std::optional<seconds> training_logger::time_left(const run_progress& progress) const {
  if (progress.round.step == 0) return std::nullopt;
  if (job_.script && !job_.stop.steps && !job_.stop.time) return std::nullopt;
  const auto steps_left =
      progress.total_steps - std::min(progress.round.step, progress.total_steps);
  const auto left =
      progress.elapsed * static_cast<double>(steps_left) / static_cast<double>(progress.round.step);
  return job_.stop.time ? std::clamp(*job_.stop.time - progress.elapsed, seconds::zero(), left)
                        : left;
}

void training_logger::on(const round_record& round) {
  const auto steps = static_cast<double>(round.end - round.start);
  loss_sum_ += round.loss * steps;
  loss_steps_ += steps;
  if (job_.settings.strategy == strategy_kind::sync) return;  // It would log every step.
  json event{{"event", "sync"},
             {"step", round.end},
             {"seconds", round.elapsed.count()},
             {"round", round.number + 1},
             {"train_loss", round.loss},
             {"step_ms", milliseconds(round.pace)}};
  if (job_.script || job_.settings.privacy.clips()) event.erase("train_loss");  // It is not sent.

  if (monitors_variance(job_.settings.strategy)) {
    event.update({{"variance", round.variance}, {"theta", round.theta}, {"lag", round.lag}});
  }
  if (job_.settings.compression.kind != compressor_kind::none && !job_.settings.is_auto())
    event["residue_norm"] = round.residue_norm;
  events_.log(event);
  for (const auto& [setting, value, reason] : round.choices) {
    events_.log({{"event", "choice"},
                 {"step", round.end},
                 {"seconds", round.elapsed.count()},
                 {"setting", setting},
                 {"value", std::visit([](auto each) { return json(each); }, value)},
                 {"reason", reason}});
  }
}

void training_logger::on_schedule(const std::string& worker, const schedule_change& change) {
  events_.log({{"event", "plan"},
               {"step", change.step},
               {"worker", worker},
               {"forward", change.plan.forward},
               {"backward", change.plan.backward},
               {"pull_bytes_per_second", change.pull_bytes_per_second},
               {"push_bytes_per_second", change.push_bytes_per_second},
               {"overhead_ms", milliseconds(change.overhead)},
               {"predicted_step_ms", milliseconds(change.predicted_step)}});
}

void training_logger::on(const privacy_spent& spent) {
  privacy_ = privacy_fields(job_.settings.privacy, spent);
  folder_.store(privacy_file, json_text(privacy_, 2) + '\n');
}

void training_logger::on(const model_scored& scored) {
  const auto& model = scored.model;
  const auto task = task_.value_or(task_kind::classification);
  last_score_ = score_text(task, model.accuracy, model.loss);
  if (std::exchange(scored_step_, model.step) == model.step) return;  // Logged before a resume.
  json event{{"event", "evaluation"},
             {"step", model.step},
             {"seconds", model.elapsed.count()},
             {"syncs", model.syncs},
             {"accuracy", accuracy_field(task, model.accuracy)},
             {"loss", model.loss},
             {"bytes", bytes_of(model, model.wire_bytes)}};
  auto scores =
      score_fields(task, model.figures, model.figures.confusion.empty() ? class_list() : classes_);
  scores.update({{"accuracy", event.at("accuracy")},
                 {"loss", model.loss},
                 {"by_node", node_scores(task, model)}});
  event.update(metric_fields(task, model.figures));
  for (auto node : scores.at("by_node")) {
    node.erase("confusion");
    event["by_node"].push_back(std::move(node));
  }
  history_.set("scores", std::move(scores));
  if (loss_steps_ > 0 && !job_.settings.privacy.clips()) {
    event["train_loss"] = std::exchange(loss_sum_, 0) / std::exchange(loss_steps_, 0);
  }
  events_.log(event);
}

}  // namespace covey
