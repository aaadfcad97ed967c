#include "actors/pipeline/planner.hpp"

#include <algorithm>

#include "core/maths/sha256.hpp"
#include "core/pipeline/orders.hpp"

namespace covey {
namespace {

/// Moving layers stops the pipeline while their weights travel, so it must be worth it.
constexpr double least_gain_from_moving = 1.08;

class held_file : public stage_package {
public:
  explicit held_file(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {}

  std::uint64_t size() const override { return bytes_.size(); }
  std::string sha256() const override { return sha256_hex(bytes_); }
  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    std::ranges::copy(std::span(bytes_).subspan(offset, out.size()), out.begin());
  }

private:
  std::vector<std::byte> bytes_;
};

file_id shelve(file_shelf& files, const std::shared_ptr<const stage_package>& file) {
  return {files.emplace(file->sha256(), file).first->first, file->size()};
}

struct planner {
  std::shared_ptr<onnx_model> model;
  placement_rules rules;
  bool packs;

  planner_answer operator()(const survey_request& request) const {
    model->infer_shapes(request.sample);
    survey_answer answer{std::make_shared<const model_outline>(model->outline())};
    answer.probe = shelve(answer.files, std::make_shared<held_file>(model->probe()));
    return answer;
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
      if (fresh) file->second = shelve(answer.files, model->package(run));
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
  return system.spawn<caf::detached>([work = planner{job.model, job.rules, !job.plans_only},
                                      gauge = registry->add_actor("planner"),
                                      client = std::move(client)](planner_actor::pointer self) {
    return gauged<planner_request>(self, gauge, [=](const planner_request& request) {
      reporting_to(client, [&] { caf::anon_send(client, std::visit(work, request)); });
    });
  });
}

}  // namespace covey
