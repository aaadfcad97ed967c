#include "actors/training/coordinator.hpp"

// What the coordinator shows to inspectors.

namespace covey {

void coordinator::display() {
  constexpr std::array phases{"gathering", "opening", "training", "scoring", "parting"};
  const bool paused = phase_ == phase::training && rounds_->paused();
  gauge_->show(paused ? "paused" : phases.at(static_cast<std::size_t>(phase_)), awaited());
  const auto count = [&](std::string_view name, std::uint64_t value) {
    gauge_->set(name, static_cast<double>(value));
  };
  count("round", committed_.syncs + 1);
  count("step", rounds_ ? rounds_->step() : committed_.step);
  if (rounds_ && job_.settings.strategy == strategy_kind::fda) {
    gauge_->set("variance", rounds_->variance());
    gauge_->set("theta", rounds_->theta());
  }
  auto traffic = committed_.traffic;
  for (const auto& [shard, counted] : shard_traffic_) traffic = traffic + counted;
  count("up_bytes", total(traffic.up));
  count("down_bytes", total(traffic.down) + committed_.file_bytes);
  count("monitor_bytes", rounds_ ? rounds_->monitor_bytes() : committed_.monitor_bytes);
  count("wire_bytes", roster_.wire_bytes());
}

std::string coordinator::awaited() {
  std::vector<std::string> names;
  if (phase_ == phase::scoring) return "the last score and checkpoint";
  if (phase_ == phase::training) {
    if (rounds_->paused()) return "a quorum";
    if (rounds_->complete()) return "a score";
    for (const auto rank : rounds_->unreported()) names.push_back(roster_.worker(rank).spec.name);
    return names.empty() ? "the updates" : some_of(names);
  }
  for (const auto* group : {&roster_.workers(), &roster_.shards()}) {
    for (const auto& node : *group) {
      const bool set_up =
          node.works() && roster_.dealt() ? node.ready.has_value() : !!node.connection;
      if (phase_ == phase::parting ? !!node.connection : !set_up) names.push_back(node.spec.name);
    }
  }
  return names.empty() ? "the shards" : some_of(names);
}

}  // namespace covey
