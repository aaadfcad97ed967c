#include "actors/inspection/inspector.hpp"

#include <algorithm>
#include <utility>

#include "actors/shell.hpp"
#include "core/watch/clock_offset.hpp"

namespace covey {
namespace {

struct added_node {
  std::string name;
  node_role role = node_role::worker;
  link connection;
  std::string former_name;
};

struct inspector_command {
  enum class kind : std::uint8_t { refresh, deadline, trace, close_client, quit };

  kind what = kind::refresh;
  std::uint64_t poll = 0;  ///< The poll that a deadline belongs to.
  link client;
};

}  // namespace
}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::added_node)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::inspector_command)

namespace covey {
namespace {

using namespace std::chrono_literals;
using cluster_inspector_actor =
    link_owner::extend<caf::reacts_to<added_node>, caf::reacts_to<inspector_command>>;

/// How long an answer may take beyond its link's round trip.
constexpr seconds time_to_answer{0.12};
constexpr seconds longest_poll{3};
constexpr auto trace_interval = 250ms;
constexpr auto time_to_read_reports = 30s;

class cluster_inspector_state {
public:
  cluster_inspector_state(cluster_inspector_actor::pointer self, registry_ptr registry,
                          inspection_client& inspection,
                          std::shared_ptr<const std::atomic<std::uint64_t>> round)
      : self_(self),
        registry_(std::move(registry)),
        inspection_(inspection),
        round_(std::move(round)) {
    if (inspection_.trace) handle(inspector_command{inspector_command::kind::trace});
  }

  void handle(const added_node& node) {
    const auto& name = node.former_name.empty() ? node.name : node.former_name;
    auto known = std::ranges::find(nodes_, name, [](auto& one) { return one.last.name; });
    auto& entry = known != nodes_.end() ? (*known = {}) : nodes_.emplace_back();
    entry.connection = node.connection;
    entry.last.name = node.name;
    entry.last.role = node.role == node_role::worker ? "worker" : "server";
    if (inspection_.trace) ask(entry, {.trace = true});
  }

  void handle(received& incoming) {
    auto* report = std::get_if<node_report>(&incoming.content);
    if (report == nullptr) {
      clients_.push_back(incoming.from);
      return poll(false);
    }
    const auto from = std::ranges::find(nodes_, incoming.from, &known_node::connection);
    if (from == nodes_.end()) return;
    note(*from, std::move(*report));
    if (polling_ && std::ranges::none_of(nodes_, &known_node::awaited)) finish_poll();
  }

  void handle(const link_lost&) {}

  void handle(const inspector_command& command) {
    using enum inspector_command::kind;
    switch (command.what) {
      case refresh:
        return poll(true);
      case deadline:
        return polling_ && command.poll == polls_ ? finish_poll() : void();
      case trace:
        self_->delayed_send(self_, trace_interval, command);
        own_report({.trace = true});
        for (auto& node : nodes_) ask(node, {.trace = true});
        return;
      case close_client:
        return command.client.close();
      case quit:
        inspection_.detach(gather());
        return self_->quit();
    }
  }

private:
  struct known_node {
    link connection;
    node_report last;
    instant last_reply = now();
    std::optional<instant> asked;  ///< When the unanswered request was sent.
    bool awaited = false;          ///< By this poll.
    clock_offset clock;

    bool reachable() const { return connection && !connection.meter().closed; }
    seconds timeout() const {
      return std::min(longest_poll, time_to_answer + connection.meter().sample().round_trip);
    }
  };

  /// One request at a time, so that they do not pile up at a frozen node.
  static void ask(known_node& node, const inspection_request& request) {
    if (!node.reachable() || node.asked) return;
    node.asked = now();
    node.connection.send(request);
  }

  void poll(bool with_timelines) {
    if (std::exchange(polling_, true)) return;
    const inspection_request request{with_timelines ? std::optional(round_->load()) : std::nullopt};
    own_spans_ = own_report(request).round_spans;
    auto end = now();
    for (auto& node : nodes_) {
      ask(node, request);
      // A node that is overdue already is not waited for again.
      node.awaited = node.reachable() && *node.asked + node.timeout() > now();
      if (node.awaited) end = std::max(end, *node.asked + node.timeout());
    }
    if (std::ranges::none_of(nodes_, &known_node::awaited)) return finish_poll();
    self_->delayed_send(self_, std::chrono::ceil<std::chrono::microseconds>(end - now()),
                        inspector_command{inspector_command::kind::deadline, ++polls_});
  }

  void note(known_node& node, node_report report) const {
    node.last_reply = now();
    if (node.asked) node.clock.note(*node.asked, report.clock, node.last_reply);
    node.asked.reset();
    node.awaited = false;
    const auto offset = node.clock.value();
    for (auto* spans : {&report.round_spans, &report.trace}) {
      for (auto& span : *spans) {
        span.begin -= offset;
        span.end -= offset;
      }
    }
    report.name = node.last.name;
    report.role = node.last.role;
    forward_trace(report);
    node.last = std::move(report);
  }

  node_report own_report(const inspection_request& request) const {
    auto report = registry_->report(request);
    report.name = report.role = coordinator_name;
    forward_trace(report);
    return report;
  }

  void forward_trace(node_report& report) const {
    if (inspection_.trace) inspection_.trace(report);
    report.trace = {};
  }

  /// The spans of this node are from when the poll began, since it may have moved on far.
  cluster_report gather() {
    cluster_report cluster{own_report({})};
    cluster.front().round_spans = std::move(own_spans_);
    for (const auto& node : nodes_) {
      auto& report = cluster.emplace_back(node.last);
      const bool overdue = node.reachable() && node.asked && now() >= *node.asked + node.timeout();
      report.status = !node.connection    ? node_status::awaited
                      : !node.reachable() ? node_status::lost
                      : overdue           ? node_status::silent
                                          : node_status::up;
      report.age = now() - node.last_reply;
    }
    return cluster;
  }

  void finish_poll() {
    polling_ = false;
    auto cluster = gather();
    for (const auto& client : std::exchange(clients_, {})) {
      for (auto report : cluster) {
        report.round_spans = report.planned = {};
        client.send(std::move(report));
      }
      client.send(stop{});
      self_->delayed_send(self_, time_to_read_reports,
                          inspector_command{inspector_command::kind::close_client, 0, client});
    }
    inspection_.publish(std::move(cluster));
  }

  cluster_inspector_actor::pointer self_;
  registry_ptr registry_;
  inspection_client& inspection_;
  std::shared_ptr<const std::atomic<std::uint64_t>> round_;
  std::vector<known_node> nodes_;
  std::vector<link> clients_;
  std::vector<timed_span> own_spans_;
  std::uint64_t polls_ = 0;
  bool polling_ = false;
};

}  // namespace

link_owner spawn_inspector(caf::actor_system& system, registry_ptr registry) {
  return system.spawn<caf::detached>([registry = std::move(registry)](link_owner::pointer self) {
    return gauged<received, link_lost>(
        self, registry->add_actor("inspector"), [registry](auto& incoming) {
          if constexpr (requires { incoming.content; }) {
            incoming.from.send(registry->report(std::get<inspection_request>(incoming.content)));
          }
        });
  });
}

cluster_inspector::cluster_inspector(caf::actor_system& system, const topology& cluster,
                                     inspection_client& inspection) {
  const auto handle = spawn_on_thread(system, [registry = registry_, &inspection, round = round_](
                                                  cluster_inspector_actor::pointer self) {
    const auto state = std::make_shared<cluster_inspector_state>(self, registry, inspection, round);
    return gauged<received, link_lost, added_node, inspector_command>(
        self, registry->add_actor("inspector"),
        [state](auto& incoming) { state->handle(incoming); });
  });
  actor_ = caf::actor_cast<caf::actor>(handle);
  inspection.attach([handle] { caf::anon_send(handle, inspector_command{}); });
  for (const auto& node : cluster.nodes) add_node(node, {});
}

void cluster_inspector::add_node(const node_spec& node, const link& connection,
                                 const std::string& former_name) const {
  caf::anon_send(actor_, added_node{node.name, node.role, connection, former_name});
}

void cluster_inspector::stop() const {
  caf::anon_send(actor_, inspector_command{inspector_command::kind::quit});
}

}  // namespace covey
