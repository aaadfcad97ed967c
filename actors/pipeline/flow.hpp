#pragma once

#include <functional>
#include <set>
#include <vector>

#include "actors/cluster/membership.hpp"
#include "actors/pipeline/planner.hpp"
#include "actors/pipeline/tensor_routing.hpp"

namespace covey {

/// The hub's side of the traffic: it hands out a generation's orders and files, and passes tensors
/// on. What goes in and what becomes of the results is up to a subclass.
class flow {
public:
  flow(const flow&) = delete;
  flow& operator=(const flow&) = delete;
  virtual ~flow() = default;

  /// It stays on offer, for the nodes that come later.
  void offer_probe(const offered_file& file) { files_.offer(probe_.emplace(file)); }

  /// Work flows again once each of `stations` has loaded its part.
  void deploy(const pipeline_plan& plan, const plan_answer& answer,
              const std::set<std::uint32_t>& stations);
  void pause();

  /// The station has loaded its part, or has left and had none.
  void stop_awaiting(std::uint32_t station);

  void on(cluster_node& from, const file_request& request) {
    files_.serve(from.connection, request);
  }
  void on(cluster_node& from, stages_loaded loaded);
  void on(cluster_node& from, tensor_part& part);

  const std::set<std::uint32_t>& loading() const { return loading_; }
  std::uint32_t generation() const { return generation_; }
  bool is_running() const { return running_; }

  virtual void on_output(const labelled_tensor& tensor, instant time) = 0;
  virtual void on_refusal(const item_failure& refused) = 0;

  /// Hands out the results that are due. If it `admits`, it sends more work in their place.
  virtual void advance(bool admits) = 0;

  /// Takes on no more, but finishes what it has.
  virtual void close() = 0;
  virtual void stop(const std::optional<failure>& cause) = 0;
  virtual bool finished() const = 0;

  /// It grows with each result.
  virtual std::uint64_t progress() const = 0;

  /// The result that it waits for. Empty while it waits only for its source.
  virtual std::string awaited() const = 0;

protected:
  /// The references must outlive the flow. `here` is the pipeline's own actor.
  flow(membership& nodes, pipeline_observer& observer, tensor_receiver here)
      : nodes_(nodes), observer_(observer), here_(std::move(here)) {}

  tensor_sender sender_from_hub() const;

  membership& nodes_;
  pipeline_observer& observer_;

private:
  /// The hub's own part in a generation that is being loaded.
  virtual void prepare(const pipeline_plan& plan, const station_order& part) = 0;
  virtual void begin() = 0;
  virtual void on_pause() {}

  tensor_receiver here_;
  file_server files_;
  std::optional<offered_file> probe_;
  tensor_assembler tensors_;
  std::set<std::uint32_t> loading_;
  std::uint32_t generation_ = 0;
  bool running_ = false;
};

}  // namespace covey
