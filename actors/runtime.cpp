#include "actors/runtime.hpp"

#include <caf/actor_system.hpp>
#include <caf/io/middleman.hpp>

#include <fstream>

#include "actors/net/system_config.hpp"

namespace covey {

runtime::runtime(unsigned threads, link_policy links)
    : config_(std::make_unique<system_config>(std::move(links))) {
  config_->load<caf::io::middleman>();
  // Work stealing polls, which takes CPU from training and adds to every round trip.
  config_->set("scheduler.policy", caf::atom("sharing"));
  config_->set("scheduler.max-threads", threads);
  config_->set("middleman.workers", 0);
  system_ = std::make_unique<caf::actor_system>(*config_);
}

runtime::~runtime() = default;

std::string machine_identity() {
  std::string identity;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
  return identity;
}

}  // namespace covey
