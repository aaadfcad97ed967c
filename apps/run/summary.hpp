#pragma once

#include <nlohmann/json_fwd.hpp>

#include "actors/training/training_run.hpp"

namespace covey {

nlohmann::ordered_json bytes_of(const milestone& model, std::uint64_t wire_bytes);

/// What `summary.json` holds and `--json` prints. `model` is the outcome's result.
nlohmann::ordered_json summarise(const training_job& job, const run_outcome& outcome,
                                 const milestone& model);

/// The same for people.
void say_summary(const training_job& job, const run_outcome& outcome, const milestone& model);

}  // namespace covey
