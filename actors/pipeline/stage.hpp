#pragma once

#include <atomic>
#include <filesystem>

#include "actors/pipeline/tensor_routing.hpp"

namespace covey {

/// A generation's stages, whose packages are all at hand.
struct stage_setup {
  station_order order;
  std::vector<std::filesystem::path> packages;
  tensor_sender send;
};

struct probe_task {
  std::filesystem::path probe;
  std::optional<std::uint64_t> memory;
  bool is_decoder = false;
};

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::stage_setup)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::probe_task)

namespace covey {

using stage_actor =
    tensor_receiver::extend<caf::reacts_to<stage_setup>, caf::reacts_to<probe_task>>;

/// Starts the actor that computes for a station, on a thread of its own: it profiles the layers,
/// and runs the station's stages, one item at a time. It skips what is queued for a generation
/// other than `latest`.
stage_actor spawn_stages(caf::actor_system& system, const registry_ptr& registry,
                         const station_assignment& task,
                         std::shared_ptr<const std::atomic<std::uint32_t>> latest, link coordinator,
                         parent_actor parent);

}  // namespace covey
