#include "apps/run/event_log.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "apps/terminal.hpp"
#include "apps/watch/figures.hpp"
#include "apps/watch/status_file.hpp"

namespace covey {
namespace {

constexpr std::uint64_t free_events = 1000;
constexpr std::uint64_t free_changes = 25;  // For each worker's plans, and each setting's choices.

}  // namespace

event_log::event_log(run_folder& folder, run_history& history)
    : folder_(folder), history_(history) {
  keep_status_file(history, folder.path());
}

bool event_log::open(const std::function<bool(const json&)>& keep) {
  write_skipped_figures();
  figures_.clear();
  history_.rewind();
  limiters_.clear();
  skipped_score_ = nullptr;
  tensorboard_.emplace(folder_.path());
  bool begun = false;
  folder_.filter_log([&](const json& event) {
    begun = true;
    if (!keep(event)) return false;
    within_rate_limit(event);  // Counts it towards the limit.
    history_.add(event);
    tensorboard_->add(event);
    return true;
  });
  for (auto& [key, series] : figures_) series.skipped = nullptr;  // The file has them all.
  return begun;
}

void event_log::log(const json& event) {
  history_.add(event);
  if (is_verbose()) say(json_text(event));
  const bool allowed = within_rate_limit(event);
  if (event.at("event") == "evaluation") skipped_score_ = allowed ? json() : event;
  if (allowed) write(event);
}

void event_log::close() {
  if (!skipped_score_.is_null()) write(std::exchange(skipped_score_, {}));
  write_skipped_figures();
}

bool event_log::within_rate_limit(const json& event) {
  const auto kind = event.value("event", "");
  if (kind == "log") return figures_within_rate_limit(event);
  const bool often = kind == "sync" || kind == "evaluation" || kind == "checkpoint";
  if (!often && kind != "plan" && kind != "choice") return true;
  const auto [limiter, is_new] =
      limiters_.try_emplace(kind + event.value("worker", "") + event.value("setting", ""),
                            often ? free_events : free_changes);
  return limiter->second.allows(event.value("step", std::uint64_t{0}));
}

/// An event passes if any of its names is due. Limits for sets of names would not bound a script
/// that logs another set each time.
bool event_log::figures_within_rate_limit(const json& event) {
  auto bare = event;
  bare["figures"] = json::object();
  std::vector<figure_series*> named;
  bool due = false;
  for (const auto& [name, node, value] : figures_in(event)) {
    const figure_series fresh{log_rate_limiter(free_events)};
    auto& series = figures_.try_emplace({name, node}, fresh).first->second;
    // A script may also log many times in one step.
    due |= series.limiter.allows(std::max(event.at("step").get<std::uint64_t>(), ++series.values));
    series.skipped = bare;
    series.skipped["figures"][name] = value;
    named.push_back(&series);
  }
  if (!due) return false;
  for (auto* series : named) series->skipped = nullptr;
  return true;
}

/// Values that were logged together share an event again.
void event_log::write_skipped_figures() {
  std::map<std::tuple<double, std::optional<std::string>, std::uint64_t>, json> events;
  for (auto& [key, series] : figures_) {
    const auto last = std::exchange(series.skipped, {});
    if (last.is_null()) continue;
    events[{last.at("seconds").get<double>(), key.second, last.at("step").get<std::uint64_t>()}]
        .update(last, true);
  }
  for (const auto& [when, event] : events) write(event);
}

void event_log::write(const json& event) {
  folder_.log(event);
  if (tensorboard_) tensorboard_->add(event);
}

}  // namespace covey
