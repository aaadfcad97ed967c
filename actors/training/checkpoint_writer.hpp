#pragma once

#include "actors/shell.hpp"
#include "actors/training/training_run.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::write_checkpoint)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::run_checkpoint)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::checkpoint_written)

namespace covey {

using checkpoint_writer_actor =
    caf::typed_actor<caf::reacts_to<write_checkpoint>, caf::reacts_to<run_checkpoint>>;
using checkpoint_client = caf::typed_actor<caf::reacts_to<checkpoint_written>>;

/// Starts an actor that writes the coordinator's checkpoints, on a thread of its own. A
/// `run_checkpoint` completes one, after which only it and the one before are kept.
checkpoint_writer_actor spawn_checkpoint_writer(caf::actor_system& system,
                                                const registry_ptr& registry,
                                                const training_job& job, checkpoint_client client);

}  // namespace covey
