#include "apps/job/preparation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "core/maths/sha256.hpp"
#include "core/sync/block_map.hpp"
#include "core/sync/worker/workbench.hpp"

namespace covey {
namespace {

/// The job's source and the local nodes' own, by name.
std::map<std::string, data_source> load_local(const training_job& job) {
  std::vector<std::string> names;
  if (!job.data.source.empty()) names.push_back(job.data.source);
  for (const auto& node : job.cluster.nodes) {
    if (node.role != node_role::worker || node.launch == launch_kind::join) continue;
    if (!node.data.empty()) {
      names.push_back(node.data);
    } else if (job.data.source.empty()) {
      throw input_error("node \"{}\" has no data; give it its own, or set data.source", node.name);
    }
  }
  std::map<std::string, data_source> sources;
  for (const auto& name : names) {
    sources[name] = job.data.holds_out_test ? load_source(name, job.data.split.seed)
                                            : data_source{load_training(name)};
  }
  return sources;
}

void check_split(const training_job& job, const data_part& whole) {
  const auto sharing = std::ranges::count_if(job.cluster.nodes, [](const auto& node) {
    return node.role == node_role::worker && node.data.empty();
  });
  if (sharing > 0) split(whole, job.data.split, sharing);
}

/// Equal for models whose flat buffers mean the same.
std::string describe(const graph& model) {
  std::string structure;
  for (const auto& op : model.operations) structure += op.type + ' ';
  for (const auto& operand : model.parameters) {
    structure += fmt::format("{} {} {} ", operand.name, static_cast<int>(operand.kept),
                             fmt::join(operand.dimensions, "x"));
  }
  return fmt::format("{} ({} parameters, structure {:.12})", model.name, model.layout.size(),
                     sha256_hex(std::as_bytes(std::span(structure))));
}

}  // namespace

training_job prepare(job_request request) {
  auto job = std::move(request.job);
  const auto sources = load_local(job);
  std::vector<std::pair<std::string, std::shared_ptr<const dataset>>> all;
  for (const auto& [name, source] : sources) {
    all.emplace_back(name, source.train.samples);
    if (name == job.data.source) check_split(job, source.train);
    if (job.data.holds_out_test && (name == job.data.source || job.data.source.empty())) {
      all.emplace_back(name, job.tests.emplace_back(source.test).samples);
    }
  }
  if (request.test_source) {
    all.emplace_back(*request.test_source,
                     job.tests.emplace_back(load_test(*request.test_source)).samples);
  }
  if (job.tests.empty()) {
    throw input_error("this machine has no data to score the model on; set data.test");
  }

  auto& model = job.settings.model;
  model.input = job.tests.front().samples->shape();
  if (model.classes == 0) {
    for (const auto& each : all) model.classes = std::max(model.classes, each.second->classes());
  }
  for (const auto& [name, samples] : all) require_fit(*samples, name, model);
  job.model = builtin_model(model);
  job.checkpoints.identity["model"] = describe(job.model);
  job.checkpoints.identity["number of workers"] =
      std::to_string(job.cluster.count(node_role::worker));

  if (const auto blocks = block_map(job.model.layout, 1).size(); job.settings.servers > blocks) {
    throw input_error("{} has {} blocks, too few to share among {} servers", model.name, blocks,
                      job.settings.servers);
  }
  if (request.theta_per_parameter) {
    job.rounds.theta = *request.theta_per_parameter * static_cast<double>(job.model.layout.size());
  }
  return job;
}

}  // namespace covey
