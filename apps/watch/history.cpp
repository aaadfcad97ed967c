#include "apps/watch/history.hpp"

#include <utility>

namespace covey {
namespace {

constexpr std::size_t max_rounds = 30;
constexpr std::size_t max_events = 100;
constexpr std::size_t max_plans = 20;

template <class Item>
Item& push_bounded(std::deque<Item>& list, Item item, std::size_t most) {
  if (list.size() == most) list.pop_front();
  return list.emplace_back(std::move(item));
}

json picked(const json& event, std::initializer_list<const char*> names) {
  auto some = json::object();
  for (const auto* name : names) {
    if (event.contains(name)) some[name] = event.at(name);
  }
  return some;
}

}  // namespace

void run_history::add(const json& event) {
  const auto kind = event.value("event", "");
  const std::scoped_lock lock(mutex_);
  if (kind == "evaluation") {
    auto point = picked(event, {"step", "seconds", "accuracy", "loss", "train_loss"});
    point["bytes"] = event.value("bytes", json::object()).value("wire", 0.0);
    curve_.add(point);
  } else if (kind == "log") {
    figures_.add(event);
  } else if (kind == "throughput") {
    curve_.add(picked(event, {"seconds", "throughput"}));
  } else if (kind == "sync") {
    close_round(event);
  } else if (kind == "plan") {
    auto brief = picked(event, {"event", "step", "worker", "predicted_step_ms"});
    for (const auto* pass : {"forward", "backward"}) brief[pass] = event.value(pass, json()).size();
    brief["seconds"] = latest_.value("progress", json::object()).value("seconds", 0.0);
    push_bounded(plans_, std::move(brief), max_plans);
  } else if (kind == "choice") {
    choices_[event.value("setting", "")] = picked(event, {"step", "value", "reason"});
  } else if (kind == "placement") {
    push_bounded(events_, picked(event, {"event", "seconds", "bottleneck", "predicted_throughput"}),
                 max_events);
  } else if (kind == "joined" || kind == "left" || kind == "pause" || kind == "resume") {
    push_bounded(events_, event, max_events);
  }
}

void run_history::close_round(const json& event) {
  if (!event.value("variance", json()).is_number()) return;
  const auto step = event.value("step", std::uint64_t{0});
  if (rounds_.empty() || rounds_.back().end) {
    push_bounded(rounds_, {}, max_rounds)
        .readings.add({step, event.value("variance", 0.0), event.value("theta", 0.0)});
  }
  rounds_.back().end = step;
}

void run_history::measure(std::uint64_t step, double variance, double theta) {
  const std::scoped_lock lock(mutex_);
  if (rounds_.empty() || rounds_.back().end) push_bounded(rounds_, {}, max_rounds);
  if (step <= std::exchange(measured_step_, step)) rounds_.back() = {};  // The round is run again.
  rounds_.back().readings.add({step, variance, theta});
}

void run_history::set(const std::string& name, json value) {
  const std::scoped_lock lock(mutex_);
  latest_[name] = std::move(value);
  if (listener_) listener_(latest_);
}

void run_history::on_set(std::function<void(const json&)> listener) {
  const std::scoped_lock lock(mutex_);
  listener_ = std::move(listener);
}

void run_history::rewind() {
  const std::scoped_lock lock(mutex_);
  curve_ = thinned_series<json>(max_points);
  figures_ = {};
  rounds_.clear();
  events_.clear();
  plans_.clear();
  choices_.clear();
}

json run_history::view() const {
  const std::scoped_lock lock(mutex_);
  auto view = latest_;
  view["curve"] = curve_.points();
  view["figures"] = figures_.view();
  view["rounds"] = json::array();
  for (const auto& [readings, end] : rounds_) {
    auto points = json::array();
    for (const auto& [step, variance, theta] : readings.points()) {
      points.push_back({step, variance, theta});
    }
    view["rounds"].push_back({{"readings", std::move(points)}, {"end", or_null(end)}});
  }
  view["choices"] = choices_;
  view["events"] = events_;
  for (const auto& plan : plans_) view["events"].push_back(plan);
  return view;
}

}  // namespace covey
