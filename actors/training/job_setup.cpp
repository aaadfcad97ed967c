#include "actors/training/job_setup.hpp"
#include "core/train/import_check.hpp"

#include <algorithm>

namespace covey {
namespace {

constexpr auto lacks_data = "it has no data: give it --data, or give the job a data.source";

bool has_own_data(const node_spec& spec, const hello& introduction) {
  return introduction.has_data || !spec.data.empty();
}

}  // namespace

job_setup::job_setup(const training_job& job, membership& nodes, join_rules& rules)
    : job_(job), nodes_(nodes), rules_(rules), data_(job.data) {
  rules.check = std::bind_front(&job_setup::check_data, this);
  rules.protocol = job.protocol;
  rules.protocol_reason = "its model has a newer operator, or is larger than 2 GiB";
  if (job.model.request.precision != precision_kind::fp32) {
    rules.protocol = std::max(job.protocol, 2U);
    rules.protocol_reason = R"(its model.precision is "bf16")";
  }
  if (job.settings.is_auto()) {
    rules.protocol = std::max(job.protocol, 2U);
    rules.protocol_reason = R"(its strategy is "auto")";
  }
  if (job.settings.privacy.protects()) {
    rules.protocol = std::max(job.protocol, 2U);
    rules.protocol_reason = "it has [privacy]";
  }
  if (!job.resumed) return;
  const auto& saved = job.resumed->state.workers;
  for (std::uint32_t rank = 0; rank < saved.size(); ++rank) {
    if (saved[rank].share) shares_[rank] = *saved[rank].share;
  }
  if (job.default_data && shares_.empty()) data_.source.clear();
  rules.takes_newcomers = true;
}

/// The default source never mixes with anybody's own.
std::optional<std::string> job_setup::check_data(const cluster_node& place,
                                                 const hello& introduction) {
  if (!place.is_worker()) return std::nullopt;
  if (!has_own_data(place.spec, introduction)) {
    if (data_.source.empty()) return lacks_data;
    if (divided() && !share_of(place.index)) {
      return "its place has no share of the data; give it --data";
    }
    if (divided() && introduction.protocol == 1 && data_.holds_out_test && data_.stable_holdout) {
      return "it is of covey 0.1, and would train on what the others hold out; upgrade it";
    }
  } else if (job_.default_data && !data_.source.empty()) {
    if (divided() || !job_.may_forgo_data()) {
      return fmt::format(
          "it brings its own data, but the other nodes have none, and would train on {}; give "
          "them data, or give the job a data.source",
          data_.source);
    }
    data_.source.clear();
    for (auto& worker : nodes_.workers()) nodes_.release(worker, refusal{lacks_data});
  }
  return std::nullopt;
}

void job_setup::divide_data() {
  for (const auto& worker : nodes_.workers()) {
    if (!has_own_data(worker.spec, worker.introduction)) {
      shares_.emplace(worker.index, shares_.size());
      if (worker.connection && worker.introduction.protocol == 1) data_.stable_holdout = false;
    }
  }
  rules_.takes_newcomers = true;
}

std::optional<std::uint32_t> job_setup::share_of(std::uint32_t rank) const {
  return shares_.contains(rank) ? std::optional(shares_.at(rank)) : std::nullopt;
}

worker_assignment job_setup::assignment_for(const cluster_node& worker) {
  reports_[worker.index].reset();
  auto data = data_;
  data.test.clear();
  data.share = share_of(worker.index).value_or(0);
  data.shares = shares_.size();
  const auto& spec = worker.spec;
  auto task = job_.assignment_for(spec, worker.index, worker.on_this_machine);
  task.data = has_own_data(spec, worker.introduction) ? job_.own_data_of(spec) : data;
  task.data.stable_holdout = data_.stable_holdout;
  task.data.options.table.dialect = data_.options.table.dialect.overruled_by(spec.dialect);
  return task;
}

std::optional<std::string> job_setup::on_report(const cluster_node& worker, data_report report) {
  if (!worker.is_worker() || !reports_.contains(worker.index) || has_reported(worker)) {
    throw protocol_error("it described its data out of turn");
  }
  const bool falls_back = job_.model.request.precision == precision_kind::bf16 && !report.has_bf16;
  report.is_share = share_of(worker.index).has_value();
  reports_[worker.index] = std::move(report);
  if (!falls_back) return std::nullopt;
  return fmt::format(
      "warning: worker \"{}\" trains in fp32: model.precision is \"bf16\", but its processor has "
      "neither AMX nor AVX-512 BF16",
      worker.spec.name);
}

bool job_setup::has_reported(const cluster_node& worker) const {
  return worker.connection && reports_.contains(worker.index) && reports_.at(worker.index);
}

bool job_setup::agree_on_model() {
  holders_.clear();
  if (!data_.source.empty() || !data_.test.empty()) {
    auto whole = data_;
    whole.shares = 0;
    holders_.push_back({std::string(coordinator_name), own_data_.emplace(whole).report()});
  }
  for (const auto& worker : nodes_.workers()) {
    if (has_reported(worker)) holders_.push_back({worker.spec.name, *reports_[worker.index]});
  }
  if (holders_.empty() && !job_.resumed) return false;
  auto agreed = job_.model_for(holders_);
  if (!job_.resumed) check_with_onnxruntime(agreed.assignment.model, agreed.start);
  const auto& assignment = model_.emplace(std::move(agreed)).assignment;
  if (own_data_) own_data_->conform(assignment.terms);
  if (const auto& file = assignment.model.file) {
    files_.offer(file_in_memory(assignment.file_sha256, {std::as_bytes(std::span(*file)), file}));
  }
  return true;
}

void job_setup::send_model(const cluster_node& node) const {
  if (node.introduction.protocol == 1 && !job_.resumed &&
      !model_->assignment.model.head_rows.empty()) {
    throw input_error(
        "node \"{}\" is of covey 0.1, which cannot match a model's classes by name; upgrade it",
        node.spec.name);
  }
  const auto& options = model_->assignment.terms.options;
  if (node.introduction.protocol == 1 && node.is_worker() &&
      (!options.table.plan.empty() || !options.class_weights.empty())) {
    throw input_error(
        "node \"{}\" is of covey 0.1, which cannot prepare a table's columns or weigh classes; "
        "upgrade it",
        node.spec.name);
  }
  node.connection.send(model_->assignment);
  if (node.introduction.protocol == 1 && model_->assignment.model.file) {
    files_.push(node.connection, model_->assignment.file_sha256);
  }
}

void job_setup::serve(const cluster_node& node, const pipeline_message& request) const {
  const auto* part = std::get_if<file_request>(&request);
  if (part == nullptr) throw protocol_error("it sent pipeline message {}", request.index());
  files_.serve(node.connection, *part);
}

}  // namespace covey
