#pragma once

#include <sys/types.h>

#include <future>
#include <map>
#include <optional>
#include <vector>

#include "actors/runtime.hpp"
#include "actors/topology.hpp"

namespace covey {

/// The nodes that a job starts on this machine, inline or as processes. They dial the coordinator
/// like any other. No process outlives this object.
class local_nodes {
public:
  local_nodes() = default;
  local_nodes(const local_nodes&) = delete;
  local_nodes& operator=(const local_nodes&) = delete;
  ~local_nodes();

  void launch(runtime& actors, const node_spec& node, const endpoint& coordinator);

  /// A process that has died since the last call. One that dies before it has joined would
  /// otherwise be waited for for ever.
  std::optional<failure> casualty();

private:
  std::map<pid_t, std::string> processes_;
};

}  // namespace covey
