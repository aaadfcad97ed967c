#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/pipeline/plan.hpp"

namespace covey {

/// A direction of a link: from, and to.
using node_pair = std::pair<std::uint32_t, std::uint32_t>;

/// Decides which links to probe and when, and keeps the figures of all. Each node is probed against
/// a few others, so that the time does not grow with the square of the nodes. The other links are
/// estimated until a plan rests on them. It sends nothing and reads no clock.
class link_survey {
public:
  /// `figures` must outlive the survey.
  explicit link_survey(cluster_figures& figures) : figures_(figures) {}

  /// The two reach each other.
  void connect(std::uint32_t node, std::uint32_t peer);
  void disconnect(std::uint32_t node, std::uint32_t peer);

  /// Queues probes for the `fresh` nodes. `all` has them too, and the hub.
  void add_nodes(const std::set<std::uint32_t>& fresh, const std::vector<std::uint32_t>& all);
  void remove_node(std::uint32_t node);

  /// Queues the links of the plan that are only estimated. False if there are none.
  bool verify(const pipeline_plan& plan);

  /// Queues the link if tensors find it busy, and much slower than its figure.
  void note_usage(std::uint32_t to, const link_usage& usage, instant time);

  /// Queues the links that had slowed down, and may have recovered by now.
  void retry_slow_links(instant time);

  /// The probes to start now. No node sends two at once, or receives two.
  std::vector<node_pair> start_probes();

  /// False if no such probe is running.
  bool note_probe(node_pair link, double bytes_per_second, seconds round_trip);

  bool is_idle() const { return queued_.empty() && running_.empty(); }
  std::set<std::uint32_t> senders() const;

private:
  struct known_link {
    bool is_measured = false;
    double fastest = 0;
    instant next_check;
    seconds pause{5};  ///< It doubles, so that a link which stays slow is seldom probed.
  };

  void queue(node_pair link);
  void check_again(node_pair link, known_link& known, instant time);
  void estimate();

  cluster_figures& figures_;
  std::map<node_pair, known_link> links_;
  std::vector<node_pair> queued_;
  std::set<node_pair> running_;
};

}  // namespace covey
