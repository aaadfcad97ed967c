#pragma once

#include <map>
#include <optional>
#include <set>

#include "actors/cluster/bandwidth_probe.hpp"
#include "actors/cluster/membership.hpp"
#include "actors/pipeline/pipeline_run.hpp"
#include "core/pipeline/link_survey.hpp"

namespace covey {

/// The hub's side of measuring a cluster: who reaches whom and how fast, and every layer on every
/// node. Stations may come and go at any time.
class cluster_profiler {
public:
  /// The references must outlive the profiler, which keeps `figures`.
  cluster_profiler(const pipeline_job& job, membership& nodes, cluster_figures& figures);

  /// Begins with its assignment.
  void add(const cluster_node& station, const registry_ptr& registry);
  void remove(const cluster_node& station, const link& connection);

  /// From now on, stations time the layers too.
  void measure_layers(const model_outline& model, const file_id& probe);

  /// Starts what can be measured now. True when the last measurement that was wanted has come in.
  bool advance();

  void on(cluster_node& from, station_ready ready);
  void on(cluster_node& from, const peers_reached& reached);
  void on(cluster_node& from, const link_figure& figure) { note(from.index, figure); }
  void on(cluster_node& from, const gauge_reading& reading);
  void on(cluster_node& from, const layer_timings& timings);

  link_survey& links() { return links_; }

  /// The stations that are measured, and take orders.
  std::set<std::uint32_t> ready() const { return stations_at(step::ready); }
  std::set<std::uint32_t> awaited() const;

private:
  enum class step : std::uint8_t { assigned, listening, dialling, probing, linked, timing, ready };

  std::set<std::uint32_t> stations_at(step reached) const;
  void grow_figures();
  station_assignment assignment_for(const cluster_node& station) const;
  void start_dialling();
  void start_probing();
  void start_timing();
  void expect(const cluster_node& station, step reached) const;
  void note(std::uint32_t from, const link_figure& figure);
  void adopt(const cluster_node& station, const layer_timings& timings);

  const pipeline_job& job_;
  std::uint64_t run_ = random_id();
  membership& nodes_;
  cluster_figures& figures_;
  link_survey links_{figures_};
  bandwidth_probe probe_;
  std::map<std::uint32_t, step> steps_;
  std::set<std::uint32_t> dialers_;  ///< The stations whose dials are under way.
  std::optional<file_id> layer_probe_;
  std::size_t layers_ = 0;
  /// Nodes on this machine would only disturb each other, so one times the layers for all that have
  /// as many threads.
  std::map<std::uint32_t, layer_timings> local_timings_;
  bool is_measuring_ = true;
};

}  // namespace covey
