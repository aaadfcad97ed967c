#include "core/watch/actor_gauge.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace covey {

actor_gauge::turn::turn(actor_gauge& gauge, std::size_t mailbox, std::size_t bytes)
    : gauge_(gauge) {
  const std::scoped_lock lock(gauge.mutex_);
  gauge.turn_began_ = now();
  gauge.report_.mailbox = mailbox;
  gauge.report_.bytes += bytes;
  ++gauge.report_.messages;
}

actor_gauge::turn::~turn() {
  const std::scoped_lock lock(gauge_.mutex_);
  gauge_.report_.busy += now() - *gauge_.turn_began_;
  gauge_.turn_began_.reset();
}

void actor_gauge::show(std::string_view state, std::string_view waits_for) {
  const std::scoped_lock lock(mutex_);
  report_.state = state;
  report_.waits_for = waits_for;
}

void actor_gauge::set(std::string_view name, fact::content value) {
  const std::scoped_lock lock(mutex_);
  auto& facts = report_.facts;
  if (const auto known = std::ranges::find(facts, name, &fact::name); known != facts.end()) {
    known->value = std::move(value);
  } else {
    facts.push_back({std::string(name), std::move(value)});
  }
}

void actor_gauge::add_busy(seconds time) {
  const std::scoped_lock lock(mutex_);
  report_.busy += time;
}

actor_report actor_gauge::report() const {
  const std::scoped_lock lock(mutex_);
  auto copy = report_;
  if (turn_began_) copy.busy += now() - *turn_began_;
  if (copy.state.empty()) {
    copy.state = turn_began_ ? "busy" : "idle";
    if (turn_began_) copy.waits_for.clear();
  }
  return copy;
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t most = 3;
  if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{}, {} and {} more", names[0], names[1], names.size() - 2);
}

}  // namespace covey
