#pragma once

#include <filesystem>

#include "actors/shell.hpp"
#include "core/sync/saved_state.hpp"

namespace covey {

struct new_archive {
  std::uint64_t stamp = 0;
  std::filesystem::path file;
  std::filesystem::path fallback;  ///< The only other checkpoint that stays once this is whole.
};

struct drop_archive {};

/// A checkpoint is a `new_archive`, the shards' runs, and then its manifest.
using archive_task = std::variant<new_archive, state_blocks, run_checkpoint, drop_archive>;

/// The checkpoint is on the disk, unless there is an error.
struct archived {
  std::uint64_t stamp = 0;
  std::string error;
};

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::archive_task)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::archived)

namespace covey {

using archivist_actor = caf::typed_actor<caf::reacts_to<archive_task>>;
using archive_client = caf::typed_actor<caf::reacts_to<archived>>;

/// Starts an actor that writes the coordinator's checkpoints, on a thread of its own.
archivist_actor spawn_archivist(caf::actor_system& system, const registry_ptr& registry,
                                archive_client client);

}  // namespace covey
