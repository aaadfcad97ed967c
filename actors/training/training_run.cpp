#include "actors/training/training_run.hpp"

#include <algorithm>
#include "core/sync/protection.hpp"
#include "core/train/graph_manifest.hpp"

namespace covey {
namespace {

/// A table seldom has many classes, and other data has many samples of each.
bool resembles_quantity(const data_terms& terms, std::span<const data_holder> holders) {
  constexpr std::size_t usual_classes = 20;
  constexpr std::size_t usual_samples_of_each = 30;
  const auto& classes = terms.options.classes;
  if (terms.task() != task_kind::classification || classes.size() <= usual_classes ||
      !only_numbers(classes))
    return false;
  return !terms.options.columns.empty() ||
         (!holders.empty() && std::ranges::all_of(holders, [&](auto& each) {
           return each.report.samples < usual_samples_of_each * classes.size();
         }));
}

}  // namespace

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
  own.options.table.dialect = data.options.table.dialect.overruled_by(node.dialect);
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
  const auto suits = network.task == task_kind::regression ? suits_regression : suits_classes;
  if (stop.best_by && (!suits(*stop.best_by) || (network.task == task_kind::next_token &&
                                                 stop.best_by > metric::accuracy))) {
    throw input_error("the task is {}, which has no {}; choose another stop.metric",
                      name_of(network.task), name_of(*stop.best_by));
  }
  if (!data.options.task && resembles_quantity(agreed.assignment.terms, holders)) {
    agreed.start.warnings.push_back(fmt::format(
        R"(the target's whole numbers are taken as {} classes; if it is a quantity, set data.task = "regression", and otherwise "classification")",
        network.classes));
  }
  if (network.statistics > max_statistics) {
    throw input_error(
        "{} has {} batch-normalisation statistics, and at most {} can be averaged; set "
        "model.freeze_statistics",
        network.name, network.statistics, max_statistics);
  }
  if (settings.privacy.protects()) require_protectable(settings, manifest_of(network));
  return agreed;
}

}  // namespace covey
