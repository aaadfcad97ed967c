#pragma once

#include <vector>

#include "core/generate/decoder_model.hpp"
#include "core/generate/generation_rules.hpp"
#include "core/pipeline/plan.hpp"

namespace covey {

/// Predicts the speed and the memory of a language model's stages. The arguments must outlive it.
class decoder_costs {
public:
  decoder_costs(const decoder_outline& model, const cluster_figures& figures,
                const generation_rules& rules);

  struct prediction {
    generation_rates rates;
    double throughput = 0;      ///< Tokens a second, of all sequences together.
    std::uint32_t busiest = 0;  ///< The node that limits it, or the hub for this machine's cores.
  };

  /// Unless `shares_cores`, each local node is taken to have cores of its own.
  prediction predict(const stage_lane& stages, bool shares_cores) const;

  /// What the job's objective minimises, in seconds for a token. For throughput, prompts are taken
  /// to be as long as answers.
  double objective(const prediction& predicted) const;

  /// For one token of one sequence.
  seconds token_time(const planned_stage& stage) const { return seconds(sum(decode_, stage)); }

  /// Resident bytes that the stage adds to its node, with every slot full.
  std::uint64_t memory(const planned_stage& stage) const;

private:
  using prefix_sums = std::vector<std::vector<double>>;  ///< By node, and before each layer.

  static double sum(const prefix_sums& sums, const planned_stage& stage) {
    return sums[stage.node][stage.layers.last + 1] - sums[stage.node][stage.layers.first];
  }

  /// The seconds of one step: in all, and on the resource that it holds for longest.
  struct step_cost {
    double trip = 0;
    double period = 0;
    std::uint32_t busiest = 0;
  };
  step_cost cost_of_step(const stage_lane& stages, double tokens, bool is_prompt,
                         bool shares_cores) const;
  void add_transfer(step_cost& cost, std::uint32_t from, std::uint32_t to, double bytes) const;

  const decoder_outline& model_;
  const cluster_figures& figures_;
  const generation_rules& rules_;
  prefix_sums decode_;
  prefix_sums further_row_;
  prefix_sums prompt_;
  std::vector<std::uint64_t> memory_before_;
};

}  // namespace covey
