#pragma once

#include <optional>
#include <vector>

#include "actors/cluster/file_transfer.hpp"
#include "actors/cluster/membership.hpp"
#include "actors/training/training_run.hpp"

namespace covey {

/// What a native training job does before its first round, in a real run and a dry one alike: it
/// divides the data, gives each worker its assignment, and agrees on one model for all their data.
class job_setup {
public:
  /// The references must outlive it. It sets the rules for admission.
  job_setup(const training_job& job, membership& nodes, join_rules& rules);

  /// Divides the job's data for good, among the workers that have none of their own.
  void divide_data();
  bool divided() const { return rules_.takes_newcomers; }
  bool has_stable_holdout() const { return data_.stable_holdout; }
  std::optional<std::uint32_t> share_of(std::uint32_t rank) const;

  worker_assignment assignment_for(const cluster_node& worker);

  /// Throws `protocol_error` unless the worker was assigned, and has not reported since.
  /// Returns a warning if the worker cannot train as the job asks.
  std::optional<std::string> on_report(const cluster_node& worker, data_report report);
  bool has_reported(const cluster_node& worker) const;

  /// From the coordinator's data and the reports so far. False if there is no data at all. Throws
  /// `input_error`.
  bool agree_on_model();
  /// What that was given, also if it threw.
  const std::vector<data_holder>& holders() const { return holders_; }
  std::optional<agreed_model>& model() { return model_; }

  /// What the coordinator scores models on, once there is one. Without it, the workers do that.
  const std::optional<local_dataset>& own_data() const { return own_data_; }

  void send_model(const cluster_node& node) const;
  /// A node that has been sent the model asks for its file.
  void serve(const cluster_node& node, const pipeline_message& request) const;

private:
  std::optional<std::string> check_data(const cluster_node& place, const hello& introduction);

  const training_job& job_;
  membership& nodes_;
  join_rules& rules_;
  data_assignment data_;  ///< The job's, less a default source that it has forgone.
  std::map<std::uint32_t, std::uint32_t> shares_;  ///< By rank, as are the reports.
  std::map<std::uint32_t, std::optional<data_report>> reports_;
  std::vector<data_holder> holders_;
  std::optional<local_dataset> own_data_;
  std::optional<agreed_model> model_;
  file_server files_;
};

}  // namespace covey
