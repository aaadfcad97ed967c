#include "actors/node.hpp"

#include "actors/data_access.hpp"
#include "actors/inspection/inspector.hpp"
#include "actors/pipeline/station.hpp"
#include "actors/shell.hpp"
#include "actors/training/shard.hpp"
#include "actors/training/shard_adapter.hpp"
#include "actors/training/worker.hpp"
#include "core/data/source.hpp"

namespace covey {
namespace {

using node_actor = link_owner::extend_with<parent_actor>;

class node {
public:
  node(node_actor::pointer self, socket_handle connection, node_options options,
       std::promise<node_exit> left)
      : self_(self),
        options_(std::move(options)),
        left_(std::move(left)),
        coordinator_(open_link_to_coordinator(self->system(), std::move(connection), self,
                                              spawn_inspector(self->system(), registry_))) {
    gauge_->show("joined", "the other nodes");
    coordinator_.send(hello{.version = COVEY_VERSION,
                            .name = options_.name,
                            .machine = machine_identity(),
                            .has_data = !options_.data.empty()});
  }

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void handle(received& mail) {
    message_bytes_ = mail.bytes;
    reporting_to(self_, [&] { dispatch(*this, mail.from, mail.content); });
  }

  void on(const link&, refusal& answer) {
    error_ = failure{"the coordinator refused this node: " + answer.reason, true};
    leave(node_exit_kind::refused);
  }

  void on(const link&, worker_assignment& task) {
    take_place("worker", task.name);
    task.data.source = options_.data.empty() ? allowed(task.data.source) : options_.data;
    if (!options_.is_coordinators_own) task.state_folder = options_.state;
    if (!task.data.test.empty()) task.data.test = allowed(task.data.test);
    task.threads = options_.threads.value_or(task.threads);
    role_ = spawn_worker(self_->system(), std::move(task), registry_, coordinator_, self_);
  }

  void on(const link&, shard_assignment& task) {
    take_place("server", task.name);
    const auto& host =
        task.listen_host.empty() ? coordinator_.meter().local.host : task.listen_host;
    auto listener = listen_on({host, 0});
    const auto port = local_endpoint(listener.get()).port;
    coordinator_.configure(task.to_coordinator, registry_, 0);
    const auto spawn = coordinator_.protocol() == 1 ? spawn_shard_adapter : spawn_shard;
    role_ = spawn(self_->system(), task, registry_, coordinator_, self_);
    accept_links(self_->system(), std::move(listener), role_);
    coordinator_.send(shard_listening{port});
  }

  void on(const link& from, pipeline_message& content) {
    auto* task = std::get_if<station_assignment>(&content);
    if (task == nullptr || role_) return on<pipeline_message>(from, content);
    take_place("station", task->name);
    auto& sources = task->input.sources;
    if (options_.data.empty()) {
      for (auto& source : sources) source = allowed(source);
    } else {
      sources = {options_.data};
    }
    task->threads = options_.threads.value_or(task->threads);
    role_ = spawn_station(self_->system(), std::move(*task), registry_, coordinator_, self_);
  }

  void on(const link&, failure& cause) { error_ = std::move(cause); }

  void on(const link& from, stop& order) {
    stopped_ = true;
    coordinator_.send(registry_->report({}));  // From here, so that it comes before the reply.
    if (role_) return on<stop>(from, order);
    coordinator_.send(stop_reply{});
  }

  template <class Content>
  void on(const link& from, Content& content) {
    if (!role_) throw protocol_error("a message came before the assignment");
    caf::anon_send(role_, received{from, std::move(content), message_bytes_});
  }

  void handle(upward& news) {
    const auto* cause = std::get_if<failure>(&news.content);
    if (cause != nullptr && !stopped_ && !error_) error_ = *cause;
    coordinator_.send(std::move(news.content));
  }

  void handle(const link_lost& loss) {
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
  void take_place(std::string_view role, const std::string& name) {
    if (role_) throw protocol_error("a second assignment came");
    name_ = name;
    gauge_->show("placed");
    if (options_.announce) options_.announce(fmt::format("{} \"{}\"", role, name));
  }

  std::string allowed(const std::string& source) const {
    if (options_.is_coordinators_own || is_builtin_source(source) ||
        is_allowed(source, options_.allowed))
      return source;
    throw input_error(
        "the job asks this node to read {}, which its operator has not allowed; start it with "
        "--allow or --data",
        source);
  }

  void leave(node_exit_kind kind) {
    if (role_) self_->send_exit(role_, caf::exit_reason::user_shutdown);
    left_.set_value({kind, error_, name_});
    self_->quit();
  }

  node_actor::pointer self_;
  node_options options_;
  std::promise<node_exit> left_;
  registry_ptr registry_ = std::make_shared<node_registry>();
  std::shared_ptr<actor_gauge> gauge_ = registry_->add_actor("node");
  std::size_t message_bytes_ = 0;
  link coordinator_;
  link_owner role_;
  std::string name_;
  bool stopped_ = false;
  std::optional<failure> error_;
};

}  // namespace

std::future<node_exit> start_node(runtime& actors, socket_handle connection, node_options options) {
  // CAF copies what it spawns, so what can only be moved is passed by shared pointers.
  const auto left = std::make_shared<std::promise<node_exit>>();
  const auto socket = std::make_shared<socket_handle>(std::move(connection));
  auto future = left->get_future();
  actors.system().spawn([=, options = std::move(options)](
                            node_actor::pointer self) -> node_actor::behavior_type {
    const auto state = std::make_shared<node>(self, std::move(*socket), options, std::move(*left));
    return gauged<received, link_lost, upward>(self, state->gauge(),
                                               [state](auto& mail) { state->handle(mail); });
  });
  return future;
}

}  // namespace covey
