#include "actors/net/node_registry.hpp"

#include <unistd.h>

namespace covey {

std::shared_ptr<actor_gauge> node_registry::add_actor(std::string role) {
  auto gauge = std::make_shared<actor_gauge>(std::move(role));
  const std::scoped_lock lock(mutex_);
  actors_.push_back(gauge);
  return gauge;
}

void node_registry::add_link(std::shared_ptr<const link_meter> meter, std::string peer) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(links_, [&](auto& known) { return known.first == meter || known.first->closed; });
  links_.emplace_back(std::move(meter), std::move(peer));
}

node_report node_registry::report(const inspection_request& request) {
  node_report report{.pid = static_cast<std::uint32_t>(getpid()), .clock = now()};
  spans->answer(request, report);
  const std::scoped_lock lock(mutex_);
  for (const auto& gauge : actors_) report.actors.push_back(gauge->report());
  for (const auto& [meter, peer] : links_) {
    if (!meter->closed) report.links.emplace_back(meter->report()).peer = peer;
  }
  return report;
}

}  // namespace covey
