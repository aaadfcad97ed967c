#include "actors/cluster/node_actor.hpp"

#include "actors/inspection/inspector.hpp"
#include "actors/runtime.hpp"

namespace covey {
namespace {

using node_actor = link_owner::extend_with<parent_actor>;

class node {
public:
  node(node_actor::pointer self, socket_handle connection, hello introduction,
       role_starter start_role, std::promise<node_exit> left)
      : self_(self),
        start_role_(std::move(start_role)),
        left_(std::move(left)),
        coordinator_(open_link_to_coordinator(self->system(), std::move(connection), self,
                                              spawn_inspector(self->system(), registry_))) {
    gauge_->show("joined", "the other nodes");
    introduction.version = COVEY_VERSION;
    introduction.machine = machine_identity();
    coordinator_.send(std::move(introduction));
  }

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void handle(received& mail) {
    if (const auto* answer = std::get_if<refusal>(&mail.content)) {
      error_ = failure{"the coordinator refused this node: " + answer->reason, true};
      return leave(node_exit_kind::refused);
    }
    if (const auto* cause = std::get_if<failure>(&mail.content)) {
      error_ = *cause;
      *run_failed_ = true;
      return;
    }
    if (std::holds_alternative<stand_by>(mail.content)) {
      stands_by_ = true;
      return;
    }
    if (std::holds_alternative<stop>(mail.content)) {
      stopped_ = true;
      coordinator_.send(registry_->report({}));  // From here, so that it comes before the reply.
      if (!role_.actor) return coordinator_.send(stop_reply{});
    }
    if (role_.actor) return caf::anon_send(role_.actor, std::move(mail));
    reporting_to(self_, [&] {
      role_ =
          start_role_({self_->system(), registry_, coordinator_, self_, run_failed_}, mail.content);
      gauge_->show("placed");
    });
  }

  void handle(upward& news) {
    if (auto* cause = std::get_if<failure>(&news.content)) {
      if (!stopped_ && !error_) error_ = *cause;
      if (role_.keeps_cells && !cause->public_reason.empty()) cause->reason = cause->public_reason;
    }
    coordinator_.send(std::move(news.content));
  }

  void handle(const link_lost& loss) {
    if (stands_by_ && !error_) return leave(node_exit_kind::stands_by);
    if (stopped_ || error_) return leave(node_exit_kind::ended);
    if (loss.refused) {
      const auto address = to_string(loss.from.meter().remote);
      error_ = failure{fmt::format("cannot join {}: {}", address, loss.reason), true};
      return leave(node_exit_kind::refused);
    }
    error_ = failure{"lost the coordinator: " + loss.reason};
    leave(node_exit_kind::lost);
  }

private:
  void leave(node_exit_kind kind) {
    if (role_.actor) self_->send_exit(role_.actor, caf::exit_reason::user_shutdown);
    left_.set_value({kind, error_, role_.name});
    self_->quit();
  }

  node_actor::pointer self_;
  role_starter start_role_;
  std::promise<node_exit> left_;
  registry_ptr registry_ = std::make_shared<node_registry>();
  std::shared_ptr<actor_gauge> gauge_ = registry_->add_actor("node");
  link coordinator_;
  node_role_actor role_;
  bool stopped_ = false;
  bool stands_by_ = false;
  std::shared_ptr<std::atomic<bool>> run_failed_ = std::make_shared<std::atomic<bool>>();
  std::optional<failure> error_;
};

}  // namespace

std::future<node_exit> spawn_node(caf::actor_system& system, socket_handle connection,
                                  hello introduction, role_starter start_role) {
  // CAF copies what it spawns, so what can only be moved is passed by shared pointers.
  const auto left = std::make_shared<std::promise<node_exit>>();
  const auto socket = std::make_shared<socket_handle>(std::move(connection));
  auto future = left->get_future();
  system.spawn([=, introduction = std::move(introduction),
                start_role = std::move(start_role)](node_actor::pointer self) {
    const auto state = std::make_shared<node>(self, std::move(*socket), introduction, start_role,
                                              std::move(*left));
    return gauged<received, link_lost, upward>(self, state->gauge(),
                                               [state](auto& mail) { state->handle(mail); });
  });
  return future;
}

}  // namespace covey
