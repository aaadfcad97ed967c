#pragma once

#include <optional>

#include "core/generate/decoder_model.hpp"
#include "core/generate/generation_rules.hpp"
#include "core/pipeline/plan.hpp"

namespace covey {

/// Places a language model's layers for the job's objective. The plan has one lane, and its items
/// are tokens. Throws `input_error` if the rules cannot be met: for memory, it says by how much.
pipeline_plan plan_decoder(const decoder_outline& model, const cluster_figures& figures,
                           const placement_rules& rules, const generation_rules& generation);

/// The plan with these stages. Unset if a node has left, or lacks the memory.
std::optional<pipeline_plan> plan_with_stages(const decoder_outline& model,
                                              const cluster_figures& figures,
                                              const generation_rules& generation,
                                              const stage_lane& stages);

}  // namespace covey
