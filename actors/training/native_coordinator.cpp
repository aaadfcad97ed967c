#include <algorithm>

#include "actors/training/coordinator.hpp"
#include "actors/training/job_setup.hpp"
#include "core/maths/sha256.hpp"
#include "core/train/graph_manifest.hpp"

namespace covey {
namespace {

/// The coordinator of a job that names the model, which the workers train with covey's engine.
class native_coordinator : public coordinator {
public:
  using coordinator::coordinator;

private:
  void on_joined(cluster_node& node) override {
    if (node.introduction.has_data && job_.data.holds_out_test && !job_.data.source.empty() &&
        !job_.default_data) {
      note("warning: it brings its own data, but without data.test the model is scored on " +
           job_.data.source);
    }
    if (!node.is_worker()) state().connect_shard();
    if (setup_.divided()) {
      return node.is_worker() ? assign(node, setup_.assignment_for(node)) : void();
    }
    if (!nodes_.full()) return;
    setup_.divide_data();
    for (auto& worker : nodes_.workers()) assign(worker, setup_.assignment_for(worker));
  }

  void on_message(cluster_node& node, received& mail) override {
    if (const auto* request = std::get_if<pipeline_message>(&mail.content)) {
      return setup_.serve(node, *request);
    }
    auto* report = std::get_if<data_report>(&mail.content);
    if (report == nullptr) return coordinator::on_message(node, mail);
    if (const auto warning = setup_.on_report(node, std::move(*report))) note(*warning);
    if (setup_.model()) send_model(node);
  }

  void send_model(const cluster_node& worker) {
    setup_.send_model(worker);
    state_.count_file_bytes(setup_.model()->assignment.file_bytes);
  }

  void set_up() override {
    const auto reported = [&](const auto& worker) { return setup_.has_reported(worker); };
    if (!job_.resumed && !std::ranges::all_of(nodes_.workers(), reported)) return;
    setup_.agree_on_model();
    const auto& model = *setup_.model();
    observer_.on_model(model);
    job_.checkpoints.identity["model"] = describe(model);
    if (setup_.has_stable_holdout()) job_.checkpoints.identity[holdout_key] = "stable";
    const auto& own = setup_.own_data();
    const auto initial = std::as_bytes(std::span(model.start.parameters));
    set_model({manifest_of(model.network()), job_.resumed ? "" : sha256_hex(initial),
               model.start.statistics, own ? scorer::coordinator : scorer::workers});
    if (own) {
      evaluator_ =
          spawn_evaluator(self_->system(), inspector_.registry(), model.network(),
                          own->parts().test, cancelled_, caf::actor_cast<evaluation_client>(self_));
    }
    for (const auto& worker : nodes_.workers()) {
      if (reported(worker)) send_model(worker);
    }
  }

  shard_start shard_setup() override {
    return {std::move(setup_.model()->start.parameters),
            [this](const cluster_node& shard) { setup_.send_model(shard); }};
  }

  void complete(run_checkpoint& saved) override {
    saved.terms = setup_.model()->assignment.terms;
    for (std::uint32_t rank = 0; rank < saved.workers.size(); ++rank) {
      saved.workers[rank].share = setup_.share_of(rank);
    }
  }

  void complete(run_outcome& outcome) override {
    if (const auto& model = setup_.model()) {
      outcome.model = model->network();
      outcome.terms = model->assignment.terms;
    }
  }

  job_setup setup_{job_, nodes_, rules_};
};

}  // namespace

job_handle<run_outcome> start_training(caf::actor_system& system, const training_job& job,
                                       const link_opener& open, run_observer& observer,
                                       inspection_client& inspection) {
  return spawn_coordinator<native_coordinator>(system, job, open, observer, inspection);
}

}  // namespace covey
