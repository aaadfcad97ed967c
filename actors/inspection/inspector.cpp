#include "actors/inspection/inspector.hpp"

#include <algorithm>
#include <utility>

#include "actors/shell.hpp"
#include "core/watch/clock_offset.hpp"

namespace covey {
namespace {

struct enrolment {
  std::string name;
  node_role role = node_role::worker;
  link connection;
};

struct inspector_cue {
  enum class kind : std::uint8_t { look, deadline, trace, hang_up, dismiss };

  kind what = kind::look;
  std::uint64_t poll = 0;  ///< Whose deadline it is.
  link visitor;
};

}  // namespace
}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::enrolment)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::inspector_cue)

namespace covey {
namespace {

using namespace std::chrono_literals;
using chief_actor = link_owner::extend<caf::reacts_to<enrolment>, caf::reacts_to<inspector_cue>>;

/// How long an answer may take beyond its link's round trip.
constexpr seconds time_to_answer{0.12};
constexpr seconds longest_poll{3};
constexpr auto trace_interval = 250ms;
constexpr auto time_to_read_reports = 30s;

class chief {
public:
  chief(chief_actor::pointer self, board_ptr board, lookout& window,
        std::shared_ptr<const std::atomic<std::uint64_t>> round)
      : self_(self), board_(std::move(board)), window_(window), round_(std::move(round)) {
    if (window_.trace) hear(inspector_cue{inspector_cue::kind::trace});
  }

  void hear(const enrolment& node) {
    auto known = std::ranges::find(nodes_, node.name, [](auto& one) { return one.last.name; });
    auto& entry = known != nodes_.end() ? (*known = {}) : nodes_.emplace_back();
    entry.connection = node.connection;
    entry.last.name = node.name;
    entry.last.role = node.role == node_role::worker ? "worker" : "server";
    if (window_.trace) ask(entry, {.trace = true});
  }

  void hear(received& mail) {
    auto* report = std::get_if<node_report>(&mail.content);
    if (report == nullptr) {
      visitors_.push_back(mail.from);
      return poll(false);
    }
    const auto from = std::ranges::find(nodes_, mail.from, &enrolled::connection);
    if (from == nodes_.end()) return;
    note(*from, std::move(*report));
    if (polling_ && std::ranges::none_of(nodes_, &enrolled::awaited)) conclude();
  }

  void hear(const link_lost&) {}

  void hear(const inspector_cue& cue) {
    using enum inspector_cue::kind;
    switch (cue.what) {
      case look:
        return poll(true);
      case deadline:
        return polling_ && cue.poll == polls_ ? conclude() : void();
      case trace:
        self_->delayed_send(self_, trace_interval, cue);
        own_report({.trace = true});
        for (auto& node : nodes_) ask(node, {.trace = true});
        return;
      case hang_up:
        return cue.visitor.close();
      case dismiss:
        window_.detach(gather());
        return self_->quit();
    }
  }

private:
  struct enrolled {
    link connection;
    node_report last;
    instant heard = now();
    std::optional<instant> asked;  ///< Of a question that is still open.
    bool awaited = false;          ///< By this poll.
    clock_offset clock;

    bool reachable() const { return connection && !connection.meter().closed; }
    seconds patience() const {
      return std::min(longest_poll, time_to_answer + connection.meter().sample().round_trip);
    }
  };

  /// One question at a time, so that none pile up before a frozen node.
  static void ask(enrolled& node, const inspection_request& request) {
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
      node.awaited = node.reachable() && *node.asked + node.patience() > now();
      if (node.awaited) end = std::max(end, *node.asked + node.patience());
    }
    if (std::ranges::none_of(nodes_, &enrolled::awaited)) return conclude();
    self_->delayed_send(self_, std::chrono::ceil<std::chrono::microseconds>(end - now()),
                        inspector_cue{inspector_cue::kind::deadline, ++polls_});
  }

  void note(enrolled& node, node_report report) const {
    node.heard = now();
    if (node.asked) node.clock.note(*node.asked, report.clock, node.heard);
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
    pass_on_trace(report);
    node.last = std::move(report);
  }

  node_report own_report(const inspection_request& request) const {
    auto report = board_->report(request);
    report.name = report.role = coordinator_name;
    pass_on_trace(report);
    return report;
  }

  void pass_on_trace(node_report& report) const {
    if (window_.trace) window_.trace(report);
    report.trace = {};
  }

  /// The spans of this node are from when the poll began, since it may have moved on far.
  cluster_report gather() {
    cluster_report cluster{own_report({})};
    cluster.front().round_spans = std::move(own_spans_);
    for (const auto& node : nodes_) {
      auto& report = cluster.emplace_back(node.last);
      const bool overdue = node.reachable() && node.asked && now() >= *node.asked + node.patience();
      report.status = !node.connection    ? node_status::awaited
                      : !node.reachable() ? node_status::lost
                      : overdue           ? node_status::silent
                                          : node_status::up;
      report.age = now() - node.heard;
    }
    return cluster;
  }

  void conclude() {
    polling_ = false;
    auto cluster = gather();
    for (const auto& visitor : std::exchange(visitors_, {})) {
      for (auto report : cluster) {
        report.round_spans = report.planned = {};
        visitor.send(std::move(report));
      }
      visitor.send(stop{});
      self_->delayed_send(self_, time_to_read_reports,
                          inspector_cue{inspector_cue::kind::hang_up, 0, visitor});
    }
    window_.publish(std::move(cluster));
  }

  chief_actor::pointer self_;
  board_ptr board_;
  lookout& window_;
  std::shared_ptr<const std::atomic<std::uint64_t>> round_;
  std::vector<enrolled> nodes_;
  std::vector<link> visitors_;
  std::vector<timed_span> own_spans_;
  std::uint64_t polls_ = 0;
  bool polling_ = false;
};

}  // namespace

link_owner spawn_inspector(caf::actor_system& system, board_ptr board) {
  return system.spawn<caf::detached>([board = std::move(board)](link_owner::pointer self) {
    return gauged<received, link_lost>(self, board->add_actor("inspector"), [board](auto& mail) {
      if constexpr (requires { mail.content; }) {
        mail.from.send(board->report(std::get<inspection_request>(mail.content)));
      }
    });
  });
}

chief_inspector::chief_inspector(caf::actor_system& system, const topology& cluster,
                                 lookout& window) {
  const auto handle = system.spawn<caf::detached>(
      [board = board_, &window, round = round_](chief_actor::pointer self) {
        const auto state = std::make_shared<chief>(self, board, window, round);
        return gauged<received, link_lost, enrolment, inspector_cue>(
            self, board->add_actor("inspector"), [state](auto& mail) { state->hear(mail); });
      });
  actor_ = caf::actor_cast<caf::actor>(handle);
  window.attach([handle] { caf::anon_send(handle, inspector_cue{}); });
  for (const auto& node : cluster.nodes) enrol(node, {});
}

void chief_inspector::enrol(const node_spec& node, const link& connection) const {
  caf::anon_send(actor_, enrolment{node.name, node.role, connection});
}

void chief_inspector::dismiss() const {
  caf::anon_send(actor_, inspector_cue{inspector_cue::kind::dismiss});
}

}  // namespace covey
