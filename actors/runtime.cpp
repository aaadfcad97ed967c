#include "actors/runtime.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <caf/actor_system.hpp>
#include <caf/io/middleman.hpp>

#include <fstream>

#include "actors/net/system_config.hpp"

namespace covey {
namespace {

/// Every link is a descriptor, and the usual soft limit is 1,024.
void allow_many_links() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Message buffers come and go in every round. Left to itself, malloc hands them back to the
/// kernel, and each round pays for its page faults again.
void keep_message_buffers() {
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

}  // namespace

runtime::runtime(unsigned threads, link_policy links)
    : config_(std::make_unique<system_config>(std::move(links))) {
  allow_many_links();
  keep_message_buffers();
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
