#pragma once

#include <set>

#include "actors/cluster/membership.hpp"
#include "actors/pipeline/planner.hpp"
#include "actors/pipeline/tensor_routing.hpp"

namespace covey {

/// The hub's side of the traffic: it hands out a generation's orders and files, admits items,
/// passes tensors on, and gathers results. Generation 0 has no stages: it brings one item to the
/// hub.
class flow {
public:
  /// The references must outlive the flow. The hub's own source speaks to `parent` and `here`.
  flow(const pipeline_job& job, membership& nodes, pipeline_observer& observer, parent_actor parent,
       tensor_receiver here);

  void offer(const offered_file& file) { files_.offer(file); }

  /// `take_sample` then has the source's first readable item, once that is in.
  void request_sample();
  std::optional<std::vector<tensor_value>> take_sample();
  void refuse_sample(std::string reason) { items_.refuse_sample(std::move(reason)); }

  /// Items flow again once every station has loaded its part.
  void deploy(const pipeline_plan& plan, const std::vector<station_order>& orders,
              const std::vector<offered_file>& files, const model_outline& model);
  void pause() {
    items_.pause();
    loading_.clear();
  }

  /// Reads no more, but finishes what was read.
  void close() { items_.close(); }
  void stop() { feeder_.reset(); }

  void on(cluster_node& from, const file_request& request) {
    files_.serve(from.connection, request);
  }
  void on(cluster_node& from, stages_loaded loaded);
  void on(cluster_node& from, tensor_part& part);
  void on(const labelled_tensor& tensor, instant time);
  void on(item_notice notice);
  void on(const input_end& end);
  void on(const item_failure& failure) { items_.on(failure); }

  /// Hands out the results that are due, and admits items in their place.
  void advance();

  bool finished() const { return items_.finished(); }
  const std::set<std::uint32_t>& loading() const { return loading_; }
  std::uint64_t oldest() const { return items_.oldest(); }
  bool awaits_result() const { return items_.oldest_is_read(); }
  std::uint32_t generation() const { return rules_.generation; }

  /// Why the input ended early, if it did.
  const std::string& input_failure() const { return input_failure_; }

private:
  void order(std::uint32_t node, const station_order& part);

  const pipeline_job& job_;
  membership& nodes_;
  pipeline_observer& observer_;
  tensor_receiver here_;
  file_server files_;
  reorder_buffer items_;
  admission_rules rules_;
  tensor_assembler tensors_;
  std::set<std::uint32_t> loading_;
  std::string input_failure_;
  std::unique_ptr<feeder> feeder_;
};

}  // namespace covey
