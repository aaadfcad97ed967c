#include "actors/worker/worker_client.hpp"

#include "actors/net/link_policy.hpp"
#include "messages/checkpoint_file.hpp"

namespace covey {
namespace {

constexpr seconds time_to_reach_a_shard{10};

/// The actor's state. However the actor ends, the training thread stops waiting.
struct client_actor {
  ~client_actor() { client->inbox().close(); }

  std::shared_ptr<worker_client> client;
  std::function<void()> on_stop;
};

}  // namespace

worker_client::worker_client(const node_context& node, worker_assignment task,
                             const site_rules& rules)
    : node_(node),
      task_(std::move(task)),
      guard_(std::make_unique<site_guard>(rules, task_, policy_of(node.system).tls)),
      gauge_(node.registry->add_actor("worker")),
      states_(task_.state_folder, task_.run, task_.rank),
      fetcher_(node.coordinator),
      shards_{node.coordinator} {
  node.coordinator.configure(task_.to_coordinator, node.registry, file_window);
}

link_owner worker_client::spawn(const std::shared_ptr<worker_client>& client,
                                std::function<void()> on_stop) {
  auto state = std::make_shared<client_actor>();
  state->client = client;
  state->on_stop = std::move(on_stop);
  const auto actor = client->node_.system.spawn([state =
                                                     std::move(state)](link_owner::pointer self) {
    return gauged<received, link_lost>(self, state->client->gauge_, [state](auto& mail) {
      auto& worker = *state->client;
      if constexpr (requires { mail.content; }) {
        if (!std::holds_alternative<stop>(mail.content)) {
          return reporting_to(worker.node_.parent,
                              [&] { dispatch(worker, mail.from, mail.content); });
        }
        worker.stopped_ = true;
        worker.inbox_->close();
        state->on_stop();
      } else {
        worker.send(message(shard_lost{fmt::format(
            "it lost the server at {}: {}", to_string(mail.from.meter().remote), mail.reason)}));
      }
    });
  });
  client->actor_ = actor.address();
  return actor;
}

std::optional<model_assignment> worker_client::request_model(
    message report, const std::vector<offered_file>& files) {
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& file : files) files_.offer(file);
  }
  send(std::move(report));
  gauge_->show("waiting", "the model");
  const bool came = inbox_->wait_for([&] {
    const std::scoped_lock lock(mutex_);
    return model_.has_value();
  });
  withdraw_files();
  const std::scoped_lock lock(mutex_);
  return came ? std::exchange(model_, std::nullopt) : std::nullopt;
}

void worker_client::withdraw_files() {
  const std::scoped_lock lock(mutex_);
  files_.clear();
}

void worker_client::on(const link& from, const file_request& request) {
  const std::scoped_lock lock(mutex_);
  guard_->log(pipeline_message(request));
  files_.serve(from, request);
}

void worker_client::on(const link& /*from*/, model_assignment& model) {
  fetcher_.fetch_model(std::move(model), [this](model_assignment whole) {
    {
      const std::scoped_lock lock(mutex_);
      model_ = std::move(whole);
    }
    inbox_->notify();
  });
}

void worker_client::on(const link& /*from*/, run_start& start) {
  {
    const std::scoped_lock lock(mutex_);
    if (!start_) start_ = std::move(start);
  }
  inbox_->notify();
}

std::optional<worker_state> worker_client::load_state() const {
  return task_.restore != 0 ? states_.load(task_.restore) : std::nullopt;
}

std::optional<std::uint64_t> worker_client::join_rounds(const model_manifest& model,
                                                        worker_ready ready) {
  ready.key = guard_->key();
  // A worker is sent one model at a time, so room for that much never holds a shard up.
  const auto window = 2 * model.size(tensor_role::trained) * sizeof(float);
  node_.coordinator.configure(task_.to_coordinator, node_.registry, window);
  send(message(ready));
  gauge_->set("samples", static_cast<double>(ready.samples));
  gauge_->show("waiting", "the start");
  const bool started = inbox_->wait_for([&] {
    const std::scoped_lock lock(mutex_);
    return start_.has_value();
  });
  if (!started) return std::nullopt;
  try {
    for (const auto& address : start_->shards) connect(address, start_->incarnation, window);
  } catch (const std::runtime_error& error) {
    send(message(shard_lost{error.what()}));
    inbox_->wait_for([] { return false; });
    return std::nullopt;
  }
  if (task_.settings.is_auto()) return start_->total_steps;  // Its transfers need no plan.
  const auto scheduler = spawn_scheduler(node_.system, node_.registry, task_.settings.schedule,
                                         model.layout().layers.size(), inbox_, planning_);
  profiler_ = spawn_profiler(node_.system, node_.registry, shards_, scheduler, planning_);
  return start_->total_steps;
}

void worker_client::connect(const shard_address& address, std::uint32_t incarnation,
                            std::size_t window) {
  const auto& host = address.host.empty() ? node_.coordinator.meter().remote.host : address.host;
  auto connection = dial({host, address.port}, time_to_reach_a_shard);
  const auto owner = caf::actor_cast<link_owner>(actor_);
  if (!owner) throw std::runtime_error("the worker has left its job");
  const auto shard = open_link(node_.system, std::move(connection), owner);
  shard.configure(address.limits, node_.registry, window);
  shard.send(attach{task_.rank, incarnation});
  const std::scoped_lock lock(mutex_);
  shards_.push_back(shard);
}

session_options worker_client::options() const {
  return {.slowdown = task_.slowdown,
          .recorder = step_recorder(gauge_, node_.registry->spans),
          .protection = guard_->protection()};
}

void worker_client::note_pace(seconds median_step, seconds profiling, std::uint64_t steps) {
  const std::scoped_lock lock(mutex_);
  pace_ = {.step = median_step, .planning_time = profiling, .steps = steps};
}

stop_reply worker_client::reply() const {
  const std::scoped_lock lock(mutex_);
  auto reply = pace_;
  reply.predicted_step = planning_->predicted_step;
  reply.planning_time += seconds(planning_->cpu_seconds);
  for (const auto& shard : std::span(shards_).subspan(1)) reply.peer_bytes += shard.meter().bytes();
  return reply;
}

void worker_client::send_on(const link& to, message content) const {
  guard_->log(content);
  to.send(std::move(content));
}

void worker_client::send(std::uint32_t shard, update_blocks update) {
  send_on(shards_.at(shard), std::move(update));
}

void worker_client::send(const schedule_change& change) {
  for (const auto& shard : shards_) shard.send(change);
}

/// The arrays reach the kernel here, while the next model is on its way. Waiting for the disk is
/// left to another thread.
void worker_client::save(const worker_checkpoint& header, const state_arrays& arrays) {
  const auto answer = [to = node_.coordinator, stamp = header.stamp](const char* error) {
    to.send(state_saved{stamp, error});
  };
  if (task_.state_folder.empty()) return answer("it has no folder for its state; see --state");
  try {
    auto file = std::make_unique<checkpoint_file>(states_.path_of(header.stamp));
    for (const auto& [part, values] : arrays) file->add_array(part, values);
    file->add(header);
    publisher_ = std::jthread([answer, file = std::move(file)] {
      try {
        file->publish();
        answer("");
      } catch (const std::system_error& error) {
        answer(error.what());
      }
    });
  } catch (const std::system_error& error) {
    answer(error.what());
  }
}

}  // namespace covey
