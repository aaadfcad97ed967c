#include "actors/pipeline/station.hpp"

namespace covey {

link_owner spawn_station(caf::actor_system&, station_assignment, link, parent_actor) {
  throw protocol_error("this node cannot run a pipeline");
}

}  // namespace covey
