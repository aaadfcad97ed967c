#include "apps/run/journal.hpp"

#include <utility>

#include "apps/terminal.hpp"

namespace covey {

bool journal::open(const std::function<bool(const json&)>& keep) {
  history_.rewind();
  rations_.clear();
  held_score_ = nullptr;
  board_.emplace(folder_.path());
  bool begun = false;
  folder_.sift([&](const json& event) {
    begun = true;
    if (!keep(event)) return false;
    admits(event);
    history_.add(event);
    board_->add(event);
    return true;
  });
  return begun;
}

void journal::log(const json& event) {
  history_.add(event);
  if (is_verbose()) say(json_text(event));
  const bool admitted = admits(event);
  if (event.at("event") == "evaluation") held_score_ = admitted ? json() : event;
  if (admitted) write(event);
}

void journal::close() {
  if (!held_score_.is_null()) write(std::exchange(held_score_, {}));
}

bool journal::admits(const json& event) {
  constexpr std::uint64_t free_events = 1000;
  constexpr std::uint64_t free_plans = 25;  // For each worker.
  const auto kind = event.value("event", "");
  if (kind != "sync" && kind != "evaluation" && kind != "checkpoint" && kind != "plan") return true;
  const auto [ration, fresh] = rations_.try_emplace(kind + event.value("worker", ""),
                                                    kind == "plan" ? free_plans : free_events);
  return ration->second.admits(event.value("step", std::uint64_t{0}));
}

void journal::write(const json& event) {
  folder_.log(event);
  if (board_) board_->add(event);
}

}  // namespace covey
