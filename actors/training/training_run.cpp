#include "actors/training/training_run.hpp"

#include <algorithm>

namespace covey {

bool training_job::may_forgo_data() const {
  return default_data && std::ranges::all_of(cluster.nodes, [](const node_spec& node) {
           return node.role != node_role::worker || node.launch == launch_kind::join;
         });
}

worker_assignment training_job::assignment_for(const node_spec& node, std::uint32_t rank,
                                               bool on_this_machine) const {
  return {.name = node.name,
          .rank = rank,
          .settings = settings,
          .threads = node.threads,
          .slowdown = node.slowdown,
          .to_coordinator = cluster.limits(node.name, coordinator_name),
          .state_folder = on_this_machine ? checkpoints.folder / "workers" : ""};
}

data_assignment training_job::own_data_of(const node_spec& node) const {
  auto own = data;
  own.source = node.data;
  own.test = node.test;
  own.holds_out_test = data.test.empty() && (data.source.empty() || default_data);
  own.split.kind = split_kind::iid;
  return own;
}

agreed_model training_job::model_for(std::span<const data_holder> holders) const {
  auto terms = resumed ? resumed->state.terms : data_terms{};
  terms.options.augment = data.options.augment;
  auto agreed = resumed ? fit_model(model, settings.seed, std::move(terms))
                        : agree(model, settings.seed, holders);
  const auto& network = agreed.network();
  if (const auto blocks = block_map(network.layout, 1).size(); settings.shards > blocks) {
    throw input_error("{} has {} blocks, too few to share among {} servers", network.name, blocks,
                      settings.shards);
  }
  if (network.task == task_kind::regression && stop.accuracy) {
    throw input_error("the task is regression, which has no accuracy; set stop.loss instead");
  }
  if (network.statistics > max_statistics) {
    throw input_error(
        "{} has {} batch-normalisation statistics, and at most {} can be averaged; set "
        "model.freeze_statistics",
        network.name, network.statistics, max_statistics);
  }
  return agreed;
}

}  // namespace covey
