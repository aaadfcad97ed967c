#include "apps/run/chronicle.hpp"

#include <utility>

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "apps/run/summary.hpp"
#include "apps/terminal.hpp"

namespace covey {
namespace {

constexpr seconds line_interval_in_a_pipe{2};

}  // namespace

void chronicle::noted(const std::string& text) { say(text); }

void chronicle::started() { folder_.log({{"event", "start"}, {"format", run_format}}); }

void chronicle::progressed(const run_progress& progress) {
  auto line = fmt::format("step {}  accuracy {}", format_count(progress.step),
                          accuracy_ ? fmt::format("{:.4f}", *accuracy_) : "-");
  if (job_.settings.strategy == strategy_kind::fda) {
    line += fmt::format("  var {:.2f}/Θ {:.3g}", progress.variance, progress.theta);
  }
  line += fmt::format("  syncs {}  {}{}", format_count(progress.syncs),
                      format_bytes(static_cast<double>(progress.wire_bytes)), time_left(progress));
  if (on_terminal()) {
    show_status(line);
  } else if (progress.elapsed >= last_line_ + line_interval_in_a_pipe) {
    last_line_ = progress.elapsed;
    say(line);
  }
}

std::string chronicle::time_left(const run_progress& progress) const {
  if (progress.step == 0) return "";
  auto left = progress.elapsed * static_cast<double>(progress.total_steps - progress.step) /
              static_cast<double>(progress.step);
  if (job_.stop.time) left = std::clamp(*job_.stop.time - progress.elapsed, seconds::zero(), left);
  // A target may be met at any time before the last step.
  return fmt::format("  {}{} left", job_.stop.accuracy || job_.stop.loss ? "≤ " : "",
                     format_time(left));
}

void chronicle::committed(const round_record& round, seconds elapsed) {
  const auto steps = static_cast<double>(round.end - round.start);
  loss_sum_ += round.loss * steps;
  loss_steps_ += steps;
  if (job_.settings.strategy == strategy_kind::sync) return;  // That would be a line a step.
  nlohmann::ordered_json event{{"event", "sync"},
                               {"step", round.end},
                               {"seconds", elapsed.count()},
                               {"round", round.number + 1},
                               {"train_loss", round.loss},
                               {"step_ms", milliseconds(round.pace)}};
  if (job_.settings.strategy == strategy_kind::fda) {
    event.update({{"variance", round.variance}, {"theta", round.theta}, {"lag", round.lag}});
  }
  if (job_.settings.compression.kind != compressor_kind::none)
    event["residue_norm"] = round.residue_norm;
  folder_.log(event);
}

void chronicle::planned(const std::string& worker, const schedule_change& change) {
  folder_.log({{"event", "plan"},
               {"step", change.step},
               {"worker", worker},
               {"forward", change.plan.forward},
               {"backward", change.plan.backward},
               {"pull_bytes_per_second", change.pull_bytes_per_second},
               {"push_bytes_per_second", change.push_bytes_per_second},
               {"overhead_ms", milliseconds(change.overhead)},
               {"predicted_step_ms", milliseconds(change.predicted_step)}});
}

void chronicle::scored(const milestone& model) {
  accuracy_ = model.accuracy;
  nlohmann::ordered_json event{{"event", "evaluation"},
                               {"step", model.step},
                               {"seconds", model.elapsed.count()},
                               {"syncs", model.syncs},
                               {"accuracy", model.accuracy},
                               {"loss", model.loss},
                               {"bytes", bytes_of(model, model.wire_bytes)}};
  if (loss_steps_ > 0) {
    event["train_loss"] = std::exchange(loss_sum_, 0) / std::exchange(loss_steps_, 0);
  }
  folder_.log(event);
}

}  // namespace covey
