#pragma once

#include <memory>
#include <mutex>

#include "actors/net/emulation.hpp"
#include "actors/net/link_meter.hpp"
#include "core/watch/actor_gauge.hpp"
#include "core/watch/span_log.hpp"

namespace covey {

/// What the actors and links of one node share. Its inspector reads their figures here, and so
/// never waits for one of them. Any thread may call it.
class node_registry {
public:
  const std::shared_ptr<network_interface> interface = std::make_shared<network_interface>();
  const std::shared_ptr<span_log> spans = std::make_shared<span_log>();

  std::shared_ptr<actor_gauge> add_actor(std::string role);

  /// It is listed until it is closed.
  void add_link(std::shared_ptr<const link_meter> meter, std::string peer);

  node_report report(const inspection_request& request);

private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<const actor_gauge>> actors_;
  std::vector<std::pair<std::shared_ptr<const link_meter>, std::string>> links_;
};

using registry_ptr = std::shared_ptr<node_registry>;

}  // namespace covey
