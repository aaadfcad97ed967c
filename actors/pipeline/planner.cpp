#include "actors/pipeline/planner.hpp"

#include <algorithm>

#include "core/maths/sha256.hpp"
#include "core/pipeline/orders.hpp"

namespace covey {
namespace {

/// Moving layers stops the pipeline while their weights travel, so it must be worth it.
constexpr double least_gain_from_moving = 1.08;

offered_file offer(const std::shared_ptr<const stage_package>& package) {
  return {{package->sha256(), package->size()}, [package](std::uint64_t offset, std::size_t size) {
            const auto bytes = std::make_shared<std::vector<std::byte>>(size);
            package->read(offset, *bytes);
            return shared_bytes{*bytes, bytes};
          }};
}

struct planner {
  std::shared_ptr<onnx_model> model;
  placement_rules rules;
  bool packs;

  planner_answer operator()(const survey_request& request) const {
    try {
      model->infer_shapes(request.sample);
    } catch (const unfit_item& refusal) {
      return survey_answer{.refusal = refusal.what()};
    }
    const auto probe = std::make_shared<const std::vector<std::byte>>(model->probe());
    return survey_answer{std::make_shared<const model_outline>(model->outline()),
                         file_in_memory(sha256_hex(*probe), {*probe, probe})};
  }

  planner_answer operator()(const plan_request& request) const {
    const auto& outline = model->outline();
    auto plan = make_plan(outline, request.figures, rules);
    plan_answer answer{request.generation};
    if (request.to_beat &&
        plan.throughput <
            least_gain_from_moving * throughput_of(outline, request.figures, *request.to_beat)) {
      return answer;
    }
    std::map<std::pair<std::size_t, std::size_t>, file_id> packed;  // Replicas share one.
    const auto package_of = [&](layer_run run) {
      const auto [file, fresh] = packed.try_emplace({run.first, run.last});
      if (fresh) file->second = answer.files.emplace_back(offer(model->package(run))).id;
      return file->second;
    };
    if (packs)
      answer.orders = orders_for(outline, request.figures, plan, request.generation, package_of);
    answer.plan = std::move(plan);
    return answer;
  }
};

}  // namespace

planner_actor spawn_planner(caf::actor_system& system, const registry_ptr& registry,
                            const pipeline_job& job, planner_client client) {
  return spawn_on_thread(system, [work = planner{job.model, job.rules, !job.plans_only},
                                  gauge = registry->add_actor("planner"),
                                  client = std::move(client)](planner_actor::pointer self) {
    return gauged<planner_request>(self, gauge, [=](const planner_request& request) {
      reporting_to(client, [&] { caf::anon_send(client, std::visit(work, request)); });
    });
  });
}

}  // namespace covey
