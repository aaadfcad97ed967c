#pragma once

#include <set>

#include "actors/cluster/bandwidth_probe.hpp"
#include "actors/cluster/membership.hpp"
#include "actors/pipeline/pipeline_run.hpp"

namespace covey {

/// The hub's side of measuring a cluster: first who reaches whom and how fast, then every layer on
/// every node. Each `on` is true when it ends one of these two parts.
class cluster_profiler {
public:
  /// The references must outlive the profiler, which fills in `figures`.
  cluster_profiler(const pipeline_job& job, membership& nodes, cluster_figures& figures);

  /// Both are true if there was nothing to wait for.
  bool measure_links(const registry_ptr& registry);  ///< Begins with the assignments.
  bool measure_layers(const model_outline& model, const file_id& probe);

  bool on(cluster_node& from, station_ready ready);
  bool on(cluster_node& from, const peers_reached& reached);
  bool on(cluster_node& from, const link_figure& figure);
  bool on(cluster_node& from, const gauge_reading& reading);
  bool on(cluster_node& from, const layer_timings& timings);

  const std::set<std::uint32_t>& awaited() const { return awaited_; }

private:
  enum class answer : std::uint8_t { port, peers, link, layers };

  station_assignment assignment_for(const cluster_node& station) const;
  dial_order dial_order_for(const cluster_node& station) const;
  void await_all(answer kind);
  /// True for the last that was awaited. Throws `protocol_error` for one that was not.
  bool note_answer(std::uint32_t node, answer kind);
  bool note(std::uint32_t from, const link_figure& figure);
  bool next_round();
  const cluster_node& timer_of(const cluster_node& station) const;

  const pipeline_job& job_;
  std::uint64_t run_ = random_id();
  membership& nodes_;
  cluster_figures& figures_;
  bandwidth_probe probe_;
  answer awaited_kind_ = answer::port;
  std::set<std::uint32_t> awaited_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> linked_;
  std::uint32_t round_ = 0;
  std::size_t layers_ = 0;
};

}  // namespace covey
