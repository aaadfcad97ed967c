#pragma once

#include <nlohmann/json_fwd.hpp>

#include "actors/training/training_run.hpp"

namespace covey {

struct comings_and_goings {
  std::vector<membership_change> joined;
  std::vector<std::pair<membership_change, std::string>> left;  ///< Each with its reason.
};

/// An empty reason is left out.
nlohmann::ordered_json fields_of(const membership_change& change, const std::string& reason = "");

nlohmann::ordered_json bytes_of(const milestone& model, std::uint64_t wire_bytes);

/// What `summary.json` holds and `--json` prints. `model` is the outcome's result.
nlohmann::ordered_json summarise(const training_job& job, const run_outcome& outcome,
                                 const milestone& model, const comings_and_goings& changes);

/// The same for people.
void say_summary(const training_job& job, const run_outcome& outcome, const milestone& model);

}  // namespace covey
