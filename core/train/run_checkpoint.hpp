#pragma once

#include <map>
#include <string>

#include "core/sync/checkpoint.hpp"
#include "core/sync/manifest.hpp"
#include "core/train/setup.hpp"

namespace covey {

/// The settings that give a checkpoint's arrays their meaning, by job key.
using job_identity = std::map<std::string, std::string>;

/// Everything in the coordinator's checkpoint file but the shards' arrays.
struct run_checkpoint : coordinator_checkpoint {
  std::uint64_t run = 0;  ///< Random, and the same in all checkpoints of a run.
  job_identity identity;
  data_terms terms;
  model_manifest manifest;  ///< Empty in a checkpoint of covey 0.1.
};

}  // namespace covey
