#include "apps/job/preparation.hpp"

#include <algorithm>

#include "core/data/input_layout.hpp"
#include "core/error.hpp"
#include "core/graph/model.hpp"
#include "core/graph/table_export.hpp"
#include "core/onnx/model_bytes.hpp"

namespace covey {
namespace {

/// A model that covey has trained before goes on with the preparation that it had.
void inherit(preprocessing& own, const preprocessing& before) {
  if (!own.normalises()) {
    own.mean = before.mean;
    own.deviation = before.deviation;
  }
  if (own.height == 0) {
    own.height = before.height;
    own.width = before.width;
  }
  if (own.channels == channel_order::rgb) own.channels = before.channels;
  own.letterbox = own.letterbox || before.letterbox;
}

void check_split(const training_job& job, const data_part& whole) {
  const auto sharing = std::ranges::count_if(job.cluster.nodes, [](const auto& node) {
    return node.role == node_role::worker && node.data.empty();
  });
  if (sharing > 0) split(whole, job.data.split, sharing);
}

void require_data(const training_job& job) {
  for (const auto& node : job.cluster.nodes) {
    if (node.role != node_role::worker || node.launch == launch_kind::join) continue;
    if (node.data.empty() && job.data.source.empty()) {
      throw input_error("node \"{}\" has no data; give it its own, or set data.source", node.name);
    }
  }
}

void open_model_file(training_job& job, const std::string& file) {
  auto& model = job.model.request;
  model.file = read_model_file(file);
  auto& options = job.data.options;
  if (auto bare = without_preparation(*model.file)) {
    if (options.preparation.normalises())
      throw input_error("{} scales its columns itself; remove data.mean and data.std", file);
    model.file = std::make_shared<const std::string>(std::move(*bare));
  }
  auto summary = summarise_model(file, *model.file);
  job.protocol = summary.protocol;
  auto notes = notes_in(summary.metadata);
  if (!notes.table.empty()) {
    options.table.is_prepared = true;
    options.columns = notes.columns;
    if (!options.task && notes.class_names.empty()) options.task = task_kind::regression;
    if (options.target.empty()) options.target = notes.table.target;
    options.table.plan = std::move(notes.table);
  }
  if (!model.initialise) {
    inherit(options.preparation, notes.preparation);
    options.columns = std::move(notes.columns);
    job.model.classes = std::move(notes.class_names);
  }
  const auto layout = layout_of_input(summary.axes, options.preparation.entries());
  options.shape = layout.shape;
  options.channels_last = layout.channels_last;
}

}  // namespace

training_job open_model(job_request request) {
  auto job = std::move(request.job);
  if (request.model_file) open_model_file(job, *request.model_file);
  if (!job.script) require_data(job);
  return job;
}

void hold_shared_table(training_job& job) try {
  if (!table_in(job.data.source)) return;
  auto whole = job.data;
  whole.shares = 0;
  job.held.push_back(local_dataset(whole).parts());
} catch (const input_error&) {
  return;  // Each node reports what it meets.
}

void check_local_data(training_job& job) {
  if (job.script) return;
  std::vector<local_dataset> local;
  std::vector<data_holder> holders;
  const auto load = [&](std::string_view name, data_assignment data) {
    data.shares = 0;
    holders.push_back({std::string(name), local.emplace_back(std::move(data)).report()});
    // Workers that are started here take over a table's cells.
    if (name == coordinator_name || !holders.back().report.table.empty())
      job.held.push_back(local.back().parts());
  };
  const bool has_data = !job.data.source.empty() || !job.data.test.empty();
  if (has_data && !job.may_forgo_data()) {
    load(coordinator_name, job.data);

    if (!job.data.source.empty()) check_split(job, job.held.front().train);
  }
  bool knows_all = true;
  for (const auto& node : job.cluster.nodes) {
    if (node.role != node_role::worker) continue;
    knows_all = knows_all && !node.is_remote();
    if (!node.is_remote() && !node.data.empty()) load(node.name, job.own_data_of(node));
  }
  // A plan for tables needs every site's summary.
  const bool has_tests = has_data && !job.may_forgo_data();
  if (!knows_all && (!has_tests || !holders.front().report.terms.options.columns.empty())) return;
  const auto terms = job.model_for(holders).assignment.terms;
  for (auto& each : local) each.conform(terms);
}

}  // namespace covey
