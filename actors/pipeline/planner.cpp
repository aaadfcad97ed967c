#include "actors/pipeline/planner.hpp"

#include <algorithm>

#include "core/generate/decoder_plan.hpp"
#include "core/maths/sha256.hpp"
#include "core/pipeline/orders.hpp"
#include "core/pipeline/stored_placement.hpp"

namespace covey {
namespace {

/// Moving layers stops the pipeline while their weights travel, so it must be worth it.
constexpr double least_gain_from_moving = 1.08;
/// A language model loses its cache too.
constexpr double least_gain_from_moving_a_cache = 1.2;

offered_file offer(const std::shared_ptr<const stage_package>& package) {
  return {{package->sha256(), package->size()}, [package](std::uint64_t offset, std::size_t size) {
            const auto bytes = std::make_shared<std::vector<std::byte>>(size);
            package->read(offset, *bytes);
            return shared_bytes{*bytes, bytes};
          }};
}

class planner {
public:
  explicit planner(const pipeline_job& job)
      : model_(job.model), generation_(job.generation), rules_(job.rules), packs_(!job.plans_only) {
    // Stages on this machine are fetched in no time.
    if (packs_ && std::ranges::any_of(job.cluster.nodes, &node_spec::is_remote))
      identity_ = job.identity;
  }

  planner_answer operator()(const survey_request& request) const {
    try {
      if (!generation_) model_->infer_shapes(request.sample);
    } catch (const unfit_item& refusal) {
      return survey_answer{.refusal = refusal.what()};
    }
    const auto probe = std::make_shared<const std::vector<std::byte>>(
        generation_ ? generation_->model->probe() : model_->probe());
    return survey_answer{std::make_shared<const model_outline>(outline()),
                         file_in_memory(sha256_hex(*probe), {*probe, probe})};
  }

  planner_answer operator()(const plan_request& request) const {
    const auto& figures = request.figures;
    plan_answer answer{request.generation};
    auto kept = plan_with(figures, request.earlier.empty() && !identity_.empty()
                                       ? stored_placement(identity_, figures)
                                       : request.earlier);
    try {
      answer.plan = generation_ ? plan_decoder(generation_->model->outline(), figures, rules_,
                                               generation_->rules)
                                : make_plan(outline(), figures, rules_);
    } catch (const input_error& refusal) {
      if (!kept) return plan_answer{.generation = request.generation, .refusal = refusal.what()};
    }
    const auto least_gain = generation_ ? least_gain_from_moving_a_cache : least_gain_from_moving;
    if (kept && (!answer.plan || answer.plan->merit < least_gain * kept->merit)) {
      if (request.is_running) return plan_answer{request.generation};
      answer.plan = std::move(kept);
    }
    if (answer.plan) complete(answer, *answer.plan, figures);
    return answer;
  }

private:
  const model_outline& outline() const {
    return generation_ ? generation_->model->outline().chain : model_->outline();
  }

  std::optional<pipeline_plan> plan_with(const cluster_figures& figures,
                                         const std::vector<stage_lane>& lanes) const {
    if (lanes.empty()) return std::nullopt;
    if (!generation_) return plan_with_lanes(outline(), figures, rules_, lanes);
    return plan_with_stages(generation_->model->outline(), figures, generation_->rules,
                            lanes.front());
  }

  void complete(plan_answer& answer, pipeline_plan& plan, const cluster_figures& figures) const {
    for (const auto& node : figures.nodes) plan.node_names.push_back(node.name);
    if (!packs_) return;
    std::map<std::pair<std::size_t, std::size_t>, file_id> packed;  // Replicas share one.
    answer.orders = orders_for(outline(), figures, plan, answer.generation, [&](layer_run run) {
      const auto [file, fresh] = packed.try_emplace({run.first, run.last});
      if (fresh)
        file->second = answer.files
                           .emplace_back(offer(generation_ ? generation_->model->package(run)
                                                           : model_->package(run)))
                           .id;
      return file->second;
    });
    if (generation_) {
      const cache_settings cache{static_cast<std::uint32_t>(generation_->rules.concurrency),
                                 static_cast<std::uint32_t>(generation_->rules.context),
                                 generation_->model->outline().appends_in_place};
      for (auto& order : answer.orders) order.cache = cache;
    }
    if (!identity_.empty()) store_placement(identity_, plan);
  }

  std::shared_ptr<onnx_model> model_;
  std::optional<generation_job> generation_;
  placement_rules rules_;
  bool packs_;
  std::string identity_;  ///< Empty if placements are not stored.
};

}  // namespace

planner_actor spawn_planner(caf::actor_system& system, const registry_ptr& registry,
                            const pipeline_job& job, planner_client client) {
  return spawn_on_thread(system, [work = planner(job), gauge = registry->add_actor("planner"),
                                  client = std::move(client)](planner_actor::pointer self) {
    return gauged<planner_request>(self, gauge, [=](const planner_request& request) {
      reporting_to(client, [&] { caf::anon_send(client, std::visit(work, request)); });
    });
  });
}

}  // namespace covey
