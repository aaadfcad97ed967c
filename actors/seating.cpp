#include "actors/seating.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace covey {

std::variant<std::size_t, refusal> choose_place(const std::vector<place>& places,
                                                const link& /*from*/, const hello& greeting) {
  const auto open = [](const place& p) { return !p.taken && p.spec->launch == launch_kind::join; };
  auto found = std::ranges::find_if(places, [&](auto& p) { return p.spec->name == greeting.name; });
  if (found != places.end() && found->taken) {
    return refusal{fmt::format("\"{}\" has joined already", greeting.name)};
  }
  if (found == places.end()) {
    found = std::ranges::find_if(
        places, [&](auto& p) { return open(p) && (greeting.name.empty() || !p.spec->named); });
  }
  if (found != places.end()) return static_cast<std::size_t>(found - places.begin());

  std::vector<std::string> wanted;
  for (const auto& each : places) {
    if (open(each)) wanted.push_back(each.spec->name);
  }
  if (wanted.empty()) return refusal{"the job has no free place"};
  return refusal{fmt::format("the job has no node \"{}\"; it is waiting for {}", greeting.name,
                             fmt::join(wanted, ", "))};
}

}  // namespace covey
