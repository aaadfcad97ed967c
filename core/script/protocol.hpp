#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/pipeline/protocol.hpp"
#include "core/sync/manifest.hpp"

// The messages of workers that bring their own model and training loop.

namespace covey {

/// Worker to coordinator. It offers both files until it is answered with a `model_assignment`,
/// which names the job's constants if they differ from its own.
struct script_report {
  model_manifest manifest;
  file_id weights;    ///< The trained tensors, as floats.
  file_id constants;  ///< The constant tensors, end to end, each in its own type.
  std::vector<float> statistics;
  std::uint64_t samples = 0;  ///< Zero if the script does not say.
};

struct named_figure {
  std::string name;
  double value = 0;
};

/// Worker to coordinator.
struct script_log {
  std::uint64_t step = 0;
  std::vector<named_figure> figures;
};

/// Why a worker cannot train with one that reported `reference`, if it cannot.
std::optional<std::string> objection_to(const script_report& report,
                                        const script_report& reference);

/// Throws `input_error` for a model that no job with so many shards could train.
void check_report(const script_report& report, std::uint32_t shards);

}  // namespace covey
