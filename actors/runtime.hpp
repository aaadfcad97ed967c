#pragma once

#include <memory>
#include <string>

#include "actors/net/link_policy.hpp"

namespace caf {
class actor_system;
class actor_system_config;
}  // namespace caf

namespace covey {

/// A process's actor system. The destructor waits until every actor has ended.
class runtime {
public:
  /// `threads` run the actors. The network and long computations have threads of their own.
  explicit runtime(unsigned threads, link_policy links = {});
  ~runtime();

  caf::actor_system& system() { return *system_; }

private:
  std::unique_ptr<caf::actor_system_config> config_;
  std::unique_ptr<caf::actor_system> system_;
};

/// Equal for all processes under one running kernel, whatever their namespaces.
std::string machine_identity();

}  // namespace covey
